"""Knowing that a command was told to stop, whatever became of the KeyboardInterrupt.

DuckDB turns it into an ordinary error. Dagster puts in handlers of its own, and then fails one job or carries on.
Python writes each signal's number to the wakeup socket under any handler, so that is where it is looked for.
"""

import os
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_STOPS = {signal.SIGINT, signal.SIGTERM}
_signals: list[socket.socket] = []

# A private source's pool of processes ends its workers with SIGTERM, which must not pass for ours.
os.register_at_fork(after_in_child=lambda: _signals and signal.set_wakeup_fd(-1))


@contextmanager
def stoppable() -> Iterator[None]:
    """A scheduler's SIGTERM acts as Ctrl-C does, which gives back the lease and removes scratch files.

    Either then ends the command as Ctrl-C does, even if a library has made it an error of its own.
    """
    heard, told = socket.socketpair()
    told.setblocking(False)
    with heard, told, ExitStack() as undo:
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(told.fileno(), warn_on_full_buffer=False))
        # SIGINT too, even if it was ignored: after each job, Dagster gives SIGTERM the handler that SIGINT had.
        for number in _STOPS:
            undo.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        _signals.append(heard)
        undo.callback(_signals.pop)
        undo.callback(stop_if_told)
        yield


def stop_if_told() -> None:
    """Call it before starting a step, and before taking an error for a failure."""
    for heard in _signals:
        with suppress(BlockingIOError):
            if _STOPS.intersection(heard.recv(4096, socket.MSG_PEEK | socket.MSG_DONTWAIT)):
                raise KeyboardInterrupt from None
