"""Where replies are worked out. Readers queue for a worker, first come first served."""

import gc
import os
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from datetime import datetime
from importlib import import_module
from multiprocessing import get_context, parent_process
from threading import Lock, Thread
from typing import TypeVar

from billing_assets.config.settings import Settings
from billing_assets.core.errors import WarehouseError
from billing_assets.project import Project

T = TypeVar("T")

_THREADS = 8
# Two even on one core, so that a slow reply does not hold up all others. More than four would mostly hold memory.
_PROCESSES = min(max(os.cpu_count() or 1, 2), 4)


class Threads:
    """Workers for BigQuery, where a reader mostly waits."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._pool = ThreadPoolExecutor(_THREADS)

    def run(self, job: Callable[[Project], T]) -> T:
        return self._pool.submit(job, self._project).result()

    def close(self) -> None:
        self._pool.shutdown()


class Processes:
    """Workers for DuckDB, which takes the GIL dozens of times in a query, so that threads stall each other.

    Two start now, and the others when more readers overlap. Jobs and their results must be picklable.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._replacing = Lock()
        self._pool = self._new_pool()
        wait([self._pool.submit(os.getpid) for _ in range(2)])

    def run(self, job: Callable[[Project], T]) -> T:
        for _ in range(2):
            pool = self._pool
            try:
                return pool.submit(_work, job, self._project.clock()).result()
            except BrokenProcessPool:
                # One death fails every job of the pool, so each gets a second try.
                with self._replacing:
                    if self._pool is pool:
                        self._pool = self._new_pool()
        raise WarehouseError("The process that read the warehouse died twice. Memory may be short: ask for fewer days.")

    def close(self) -> None:
        self._pool.shutdown()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(_PROCESSES, get_context("spawn"), _get_ready, (self._project.settings,))


Workers = Threads | Processes

_worker_project: Project


def _get_ready(settings: Settings) -> None:
    global _worker_project
    _worker_project = Project(settings, environ={})
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the server too, which ends its workers in order.
    Thread(target=_exit_with_parent, daemon=True).start()
    gc.set_threshold(100_000)  # Rows are many and hold no cycles.
    import_module("billing_assets.web.app")


def _exit_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work(job: Callable[[Project], T], now: datetime) -> T:
    _worker_project.clock = lambda: now
    return job(_worker_project)
