"""dbt's command line, as a child that does not outlive its parent.

Its arguments are a pipe from the parent, and any dbt command to run first. The real command comes on standard input.
If the first was `parse`, a routine build uses its manifest and does not parse again.
"""

import gc
import json
import os
import sys
from threading import Thread
from typing import Any

from billing_assets.core.importing import long_lived
from billing_assets.pipeline.build import dbt_overhead

PARSED = "-- parsed --"


def _exit_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


def _build_routinely(manifest: Any, arguments: list[str]) -> int:
    """Of dbt's JSON files only the results are read, and writing the manifest again takes longer than a model."""
    from dbt.artifacts.schemas.run import RunExecutionResult

    told: set[str] = set()
    outcome = dbtRunner(manifest, [lambda event: told.add(event.info.name)]).invoke([*arguments, "--no-write-json"])
    if isinstance(outcome.result, RunExecutionResult):
        outcome.result.write(f"{arguments[arguments.index('--target-path') + 1]}/run_results.json")
    if outcome.exception and "MainEncounteredError" not in told:  # dbt prints only those from within its command
        print(outcome.exception)
    return int(not outcome.success)


if __name__ == "__main__":
    parent, *first = sys.argv[1:]
    Thread(target=_exit_when_closed, args=[int(parent)], daemon=True).start()
    gc.set_threshold(100_000)
    with long_lived():
        dbt_overhead.trim()
        from dbt.cli.main import cli, dbtRunner

        found = dbtRunner().invoke(first).result if first else None
    if first[:1] == ["parse"]:
        print(f"\n{PARSED}", flush=True)
    arguments, environment = json.load(sys.stdin)
    os.environ.update(environment)
    try:
        if arguments[:1] == ["build"] and os.environ.get("BILLING_DBT_ROUTINE"):
            sys.exit(_build_routinely(found, arguments))
        cli(arguments)
    finally:
        gc.freeze()  # Or Python would search it all for garbage as it exits.
