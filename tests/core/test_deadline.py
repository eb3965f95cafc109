from threading import Event

import pytest

from billing_assets.core.deadline import DeadlineError, call_within


def test_a_call_that_ends_in_time_gives_its_own_result_or_error():
    assert call_within(60, lambda: 7) == 7
    with pytest.raises(ZeroDivisionError):
        call_within(60, lambda: 1 / 0)


def test_a_call_that_never_ends_is_left_behind():
    released = Event()
    with pytest.raises(DeadlineError, match=r"within 0\.01 seconds"):
        call_within(0.01, released.wait)
    released.set()
