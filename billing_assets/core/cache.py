"""Values kept in memory, each computed once however many readers ask at the same time."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """Drops the least recently used values once their sizes pass the capacity. Failures are not kept."""

    def __init__(self, capacity: int, size_of: Callable[[T], int]) -> None:
        self._capacity = capacity
        self._size_of = size_of
        self._size = 0
        self._kept: OrderedDict[Hashable, T] = OrderedDict()
        self._pending: dict[Hashable, Future[T]] = {}
        self._lock = Lock()

    @property
    def pending(self) -> int:
        """How many values are being computed."""
        return len(self._pending)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        mine: Future[T] = Future()
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
            future = self._pending.setdefault(key, mine)
        if future is mine:
            try:
                value = compute()
                self._keep(key, value)
                mine.set_result(value)
            except BaseException as error:
                mine.set_exception(error)
            finally:
                with self._lock:
                    del self._pending[key]
        return future.result()

    def _keep(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._kept[key] = value
            self._size += self._size_of(value)
            while self._size > self._capacity:
                self._size -= self._size_of(self._kept.popitem(last=False)[1])
