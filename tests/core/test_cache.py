from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest

from billing_assets.core.cache import Cache


def test_readers_who_ask_at_once_share_one_computation():
    cache, calls, all_asking, may_finish = Cache(100, len), [], Barrier(9), Event()

    def compute():
        calls.append(1)
        may_finish.wait(10)
        return "answer"

    def ask(_):
        all_asking.wait(10)
        return cache.get("key", compute)

    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(ask, range(8))
        all_asking.wait(10)
        assert cache.get("other", lambda: "not held up") == "not held up"
        may_finish.set()
        assert (list(answers), calls) == (["answer"] * 8, [1])


def test_a_failure_is_not_remembered():
    cache = Cache(100, len)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    assert cache.get("key", lambda: "recovered") == "recovered"


def test_the_least_recently_used_goes_first():
    cache = Cache(6, len)
    for key in ("a", "b", "a", "c"):
        cache.get(key, lambda: "old")
    assert [cache.get(key, lambda: "new") for key in ("a", "c", "b")] == ["old", "old", "new"]


def test_a_value_larger_than_the_cache_is_returned_and_not_kept():
    cache = Cache(3, len)
    assert [cache.get("key", lambda: "too large"), cache.get("key", lambda: "new")] == ["too large", "new"]
