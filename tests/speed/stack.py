"""Python maps and unmaps 16 KiB each time that a call crosses the end of its stack, as Jinja's and sqlglot's do."""

import threading

from _pytest import runner


def with_room(function):
    """For a frame of just over a MiB, Python maps two. The rest then holds every call below it."""

    def call(*arguments, **options):
        return function(*arguments, **options)

    call.__code__ = call.__code__.replace(co_stacksize=2**17)
    return call


def install() -> None:
    runner.runtestprotocol = with_room(runner.runtestprotocol)
    threading.Thread.run = with_room(threading.Thread.run)
