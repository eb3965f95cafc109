"""One alert for each spell of failures.

An alert's key holds the number of times that its stage has succeeded, which stands still for as long as a spell lasts.
So whether a stage is failing now is a matter of counting, and a clock that was once wrong cannot confuse it.
Builds of different days succeed and fail apart, so only the successes that touch a failed build's days count for it.

A source that fails, works and fails again in the same way within a day has a *relapse*, which is not told again. If it
still fails once that day is over, it is told then.
"""

import re
from collections import Counter, defaultdict
from datetime import date, datetime

from billing_assets.alerts.outbox import Alert
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import NothingBuiltError
from billing_assets.core.tracks import Track
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX
from billing_assets.warehouse.tables.runs import PIPELINE_RUNS, PRUNED_RUNS

_FIGURES = re.compile(r'[\d,.]|"[0-9a-f]{8}"')


class Spells:
    def __init__(self, reader: Reader) -> None:
        logged = count_runs(reader, "status != 'started'")
        self._last_ingests: dict[tuple[str, str], datetime] = {
            (row["source"], row["status"]): row["last_at"] for row in logged if row["stage"] == "ingest"
        }
        self._runs: dict[tuple[str, str, str], Counter[Window | None]] = defaultdict(Counter)
        for row in (*logged, *_pruned_runs(reader)):
            self._runs[row["stage"], row["source"], row["status"]][days_of(row)] += row["runs"]
        self._alerts = reader.read_whole(ALERT_OUTBOX)
        self._bodies: dict[str, str] = {row["alert_key"]: row["body"] for row in self._alerts}

    def failure(self, stage: str, source: str, days: Window | None, cause: str) -> Alert:
        effect = "Earlier data is kept. Figures that need this source are incomplete until a run fills the gap."
        lines = (cause, effect) if stage == "ingest" else (cause,)
        spell = self._open_spell(stage, source, days) or self._spell(stage, source, days)
        if stage == "check":  # checks read what a build makes, so until one has worked they fail with it
            spell = self._first_builds_spell() or spell
        return Alert(f"failed:{spell}", f"{_subject(stage, source)} failed", lines, "/health")

    def is_relapse(self, alert: Alert, source: str, now: datetime) -> bool:
        """The same fault may come with other days, amounts and ids."""
        told = {_FIGURES.sub("", body) for body in self._told_lately(source, now)}
        return _FIGURES.sub("", "\n".join(alert.lines)) in told

    def _told_lately(self, source: str, now: datetime) -> list[str]:
        """The source's alerts of the last day, after which it has worked."""
        worked_at = self._last_ingests.get((source, "success"))
        return [
            row["body"]
            for row in self._alerts
            if row["alert_key"].rpartition(":")[0] == f"failed:ingest:{source}"
            if worked_at and now - DAY < row["raised_at"] < worked_at < now
        ]

    def recovery(self, stage: str, source: str, days: Window | None) -> Alert | None:
        """Counts as a success, for when the run log cannot take one. Otherwise the next failure would go untold."""
        spell = self._open_spell(stage, source, days)
        return Alert(f"recovered:{spell}", f"{_subject(stage, source)} works again", (), "/health") if spell else None

    def failing(self, stage: str) -> dict[str, str]:
        """What is failing now, with the error that its spell began with."""
        # A relapse has no alert of its own. It lasts while the source's last failure is one, with no success since.
        found = {
            source: body.partition("\n")[0]
            for (source, status), last_at in self._last_ingests.items()
            if stage == "ingest" and status == "failed"
            for body in self._told_lately(source, last_at)
        }
        for key, body in self._bodies.items():
            source = key.removeprefix(f"failed:{stage}:").rpartition(":")[0]
            if key.startswith("failed:") and key == f"failed:{self._spell(stage, source)}":
                found[source] = body.partition("\n")[0]
        return found

    def open_steps(self) -> list[tuple[str, str]]:
        """Each stage and source that has an open spell, for any days."""
        steps = sorted({(stage, source) for stage, source, _ in self._runs})
        return [
            step
            for step in steps
            if any(self._open_spell(*step, days) for days in (None, *self._runs[*step, "failed"]))
        ]

    def _open_spell(self, stage: str, source: str, days: Window | None) -> str | None:
        """The spell that has been told of and still lasts. A failing build's days grow as new ones arrive."""
        earlier = sorted(each for each in self._runs[stage, source, "failed"] if each and days and each & days)
        spells = (self._spell(stage, source, each) for each in (*earlier, days))
        return next((spell for spell in spells if f"failed:{spell}" in self._bodies), None)

    def _first_builds_spell(self) -> str | None:
        """The spell that has been told of, if the costs have never been built."""
        name = f"build:{Track.COSTS}:"
        if self._runs["build", Track.COSTS, "success"] or any(k.startswith(f"recovered:{name}") for k in self._bodies):
            return None
        return next((key.removeprefix("failed:") for key in self._bodies if key.startswith(f"failed:{name}")), None)

    def _spell(self, stage: str, source: str, days: Window | None = None) -> str:
        name = f"{stage}:{source}:{days}" if days else f"{stage}:{source}"
        successes = self._runs[stage, source, "success"]
        logged = sum(runs for each, runs in successes.items() if not (each and days) or each & days)
        unlogged = sum(key.rpartition(":")[0] == f"recovered:{name}" for key in self._bodies)
        return f"{name}:{logged + unlogged}"


def count_runs(reader: Reader, condition: str) -> list[Row]:
    """The rows of the run log that pass a test, counted as in `ops.pruned_runs`."""
    has_days = "stage = 'build' and status != 'started'"
    return reader.query(
        f"select stage, source, status, case when {has_days} then first_day end as first_day, "
        f"case when {has_days} then last_day end as last_day, count(*) as runs, "
        "max(recorded_at) as last_at "
        f"from {reader.table(PIPELINE_RUNS)} where {condition} group by 1, 2, 3, 4, 5"
    )


def _pruned_runs(reader: Reader) -> list[Row]:
    try:
        return [row for row in reader.read_whole(PRUNED_RUNS) if row["runs"]]
    except NothingBuiltError:
        return []  # an earlier release wrote the warehouse, and no run has added the table yet


def days_of(run: Row) -> Window | None:
    """The days that tell one spell from another, given a row of the run log. Only builds have them."""
    return Window.inclusive(run["first_day"], run["last_day"]) if run["stage"] == "build" and run["first_day"] else None


def _subject(stage: str, source: str) -> str:
    return f"Loading {source}" if stage == "ingest" else f"The {stage} of {source}"


def log_failure(reader: Reader, cause: str) -> Alert:
    """Keyed by the log's length, which stands still for as long as it cannot be written."""
    [row] = reader.query(f"select count(*) as entries from {reader.table(PIPELINE_RUNS)}")
    entries = row["entries"] + sum(pruned["runs"] for pruned in _pruned_runs(reader))
    effect = f"Runs and alerts go on, but {PIPELINE_RUNS.name} and the health page leave those runs out."
    return Alert(f"run_log:{entries}", "The run log cannot be written", (cause, effect), "/health")


def crash(job: str, cause: str, today: date) -> Alert:
    """For a run that failed with no alert of its own. It has no place in a spell, so it is told once a day."""
    return Alert(f"crashed:{job}:{today}", f"The pipeline's {job} broke off", (cause,), "/health")
