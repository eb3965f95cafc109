"""What a check is, and what it returns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Concatenate

from billing_assets.alerts.outbox import Alert
from billing_assets.analysis.completeness.days import list_days
from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader, Rows, Warehouse
from billing_assets.warehouse.tables.schema import Table


@dataclass(frozen=True)
class CheckResult:
    passed: bool
    """Of the days that this run judged. See `still_failing` for the others."""
    summary: str
    failing_days: Sequence[date] = ()
    alerts: Sequence[Alert] = ()
    """The runner raises these. Return one again on every run that it holds: the outbox sends it once."""
    details: Mapping[str, str] = field(default_factory=dict)
    rows: Mapping[Table, Rows] = field(default_factory=dict)
    """The runner appends these, in one load for each table and in this order, once it has raised the alerts."""
    lasting: Collection[Window] = ()
    """Failures that stand until one of their days is judged again. For checks that look only at their window."""
    skipped_days: Collection[date] = ()
    """Days that could not be judged, and so keep their last verdict."""
    still_failing: Sequence[date] = ()
    """Filled in by the runner: other days, which failed when they were last judged."""

    @property
    def is_clear(self) -> bool:
        return self.passed and not self.still_failing

    @property
    def description(self) -> str:
        if not self.still_failing:
            return self.summary
        return f"Still failing on {list_days(self.still_failing)}, as when last checked. In this run: {self.summary}"


@dataclass(frozen=True)
class Check:
    name: str
    table: str
    """The asset that it is shown on, as `dataset.table`."""
    description: str
    evaluate: Callable[Concatenate[Project, Warehouse, Window, ...], CheckResult]
    """Given the days built since they were last checked, or those chosen in the UI. Safe to repeat."""
    track: Track = Track.COSTS
    reads: Sequence[Callable[[Reader], object]] = ()
    """What several checks need. Each is read once in a run, and given to `evaluate` after the days."""
    days_read: Callable[[Project, Window], Window] | None = None
    """Of its track's tables, to judge a window. The check waits while the build of any of them has not finished."""
