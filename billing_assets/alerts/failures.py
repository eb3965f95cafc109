"""One alert for each spell of failures.

An alert's key holds the number of times that its stage has succeeded, which stands still for as long as a spell lasts.
So whether a stage is failing now is a matter of counting, and a clock that was once wrong cannot confuse it.
"""

from datetime import date

from billing_assets.alerts.outbox import Alert
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX
from billing_assets.warehouse.tables.runs import PIPELINE_RUNS


class Spells:
    def __init__(self, reader: Reader) -> None:
        rows = reader.query(
            f"select stage, source, count(*) as successes from {reader.table(PIPELINE_RUNS)} "
            "where status = 'success' group by 1, 2"
        )
        self._successes = {(row["stage"], row["source"]): row["successes"] for row in rows}
        self._bodies: dict[str, str] = {row["alert_key"]: row["body"] for row in reader.read_whole(ALERT_OUTBOX)}

    def failure(self, stage: str, source: str, cause: str) -> Alert:
        effect = "Earlier data is kept. Totals are marked incomplete until a run succeeds and fills the gap."
        lines = (cause, effect) if stage == "ingest" else (cause,)
        return Alert(f"failed:{self._spell(stage, source)}", f"{_subject(stage, source)} failed", lines, "/health")

    def recovery(self, stage: str, source: str) -> Alert:
        """Counts as a success, for when the run log cannot take one. Otherwise the next failure would go untold."""
        return Alert(f"recovered:{self._spell(stage, source)}", f"{_subject(stage, source)} works again", (), "/health")

    def failing(self, stage: str) -> dict[str, str]:
        """What is failing now, with the error that its spell began with."""
        found = {}
        for key, body in self._bodies.items():
            source = key.removeprefix(f"failed:{stage}:").rpartition(":")[0]
            if key.startswith("failed:") and key == f"failed:{self._spell(stage, source)}":
                found[source] = body.partition("\n")[0]
        return found

    def _spell(self, stage: str, source: str) -> str:
        unlogged = sum(key.rpartition(":")[0] == f"recovered:{stage}:{source}" for key in self._bodies)
        return f"{stage}:{source}:{self._successes.get((stage, source), 0) + unlogged}"


def _subject(stage: str, source: str) -> str:
    return f"Loading {source}" if stage == "ingest" else f"The {stage} of {source}"


def log_failure(reader: Reader, cause: str) -> Alert:
    """Keyed by the log's length, which stands still for as long as it cannot be written."""
    [row] = reader.query(f"select count(*) as entries from {reader.table(PIPELINE_RUNS)}")
    effect = f"Runs and alerts go on, but {PIPELINE_RUNS.name} and the health page leave those runs out."
    return Alert(f"run_log:{row['entries']}", "The run log cannot be written", (cause, effect), "/health")


def crash(job: str, cause: str, today: date) -> Alert:
    """For a run that failed with no alert of its own. It has no place in a spell, so it is told once a day."""
    return Alert(f"crashed:{job}:{today}", f"The pipeline's {job} broke off", (cause,), "/health")
