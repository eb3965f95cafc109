"""dbt's command line, as a child that does not outlive its parent."""

import gc
import os
import sys
from threading import Thread


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    Thread(target=_exit_with_parent, daemon=True).start()
    # Importing dbt makes a million objects that never die; collecting among them only costs time.
    gc.set_threshold(100_000)
    from dbt.cli.main import cli

    gc.freeze()
    cli()
