"""dbt's command line, as a child that does not outlive its parent.

Its arguments are a pipe from the parent, and any dbt command to rehearse. The real command comes on standard input.
"""

import gc
import json
import os
import sys
from threading import Thread


def _exit_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


if __name__ == "__main__":
    parent, *rehearsal = sys.argv[1:]
    Thread(target=_exit_when_closed, args=[int(parent)], daemon=True).start()
    # Importing dbt makes a million objects that never die; collecting among them only costs time.
    gc.set_threshold(100_000)
    from dbt.cli.main import cli, dbtRunner

    if rehearsal:
        dbtRunner().invoke(rehearsal)
    gc.freeze()
    arguments, environment = json.load(sys.stdin)
    os.environ.update(environment)
    cli(arguments)
