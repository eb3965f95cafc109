"""A limit on the whole of a blocking call.

A socket's timeout starts again with every byte, so a server that drips its reply can hold a caller for ever.
"""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


class DeadlineError(TimeoutError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"no complete answer within {seconds:g} seconds")


def call_within(seconds: float, call: Callable[[], T]) -> T:
    """What the call returns or raises, or DeadlineError.

    A late call cannot be stopped, only left behind. So keep it to one exchange, with a socket timeout of its own.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    # An executor's threads would keep the process from exiting.
    thread = Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise DeadlineError(seconds)
    return outcome.result()
