"""Which days each source has delivered. An undelivered day is unknown, never $0."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from billing_assets.analysis.completeness.past_fees import FeeStatus
from billing_assets.connector.source import Source
from billing_assets.core.days import Window, runs_of
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.loads import LOAD_LEDGER

DayStatus = Literal["final", "unfinished", "pending", "missing"]
"""Pending: not delivered, but still within the vendor's normal lag."""
TotalStatus = Literal["complete", "unfinished", "incomplete"]

FIRST_LOAD_KEYS = "source, vendor, proves_day, case when not proves_day then scope end as fee_scope"


@dataclass(frozen=True)
class Feed:
    """One vendor within one source, and the days on which we expect to hear from it."""

    source: Source
    vendor: str
    days: Window

    @property
    def name(self) -> str:
        return feed_name(self.source.name, self.vendor)


class SourceDay(NamedTuple):
    usage_date: date
    source: str
    vendor: str
    role: str
    status: DayStatus
    fees: FeeStatus = "reported"

    @property
    def month(self) -> str:
        return self.usage_date.isoformat()[:7]

    @property
    def is_delivered(self) -> bool:
        return self.status in ("final", "unfinished")

    @property
    def has_gap(self) -> bool:
        return self.status == "missing" or self.fees == "unknown"

    @property
    def is_complete(self) -> bool:
        return self.status == "final" and self.fees != "unknown"


def feed_name(source: str, vendor: str) -> str:
    return source if source == vendor else f"{source} ({vendor})"


def read_first_loads(reader: Reader) -> list[Row]:
    """What `feeds_of` and `fees_reported_from` need of the ledger."""
    return reader.query(
        f"select {FIRST_LOAD_KEYS}, min(usage_date) as usage_date, min(loaded_at) as loaded_at "
        f"from {reader.table(LOAD_LEDGER)} group by 1, 2, 3, 4"
    )


def feeds_of(project: Project, loads: Iterable[Row]) -> list[Feed]:
    """`loads` are ledger rows, which tell the vendors of the sources that hold several."""
    first_days: dict[str, dict[str, date]] = {}
    for load in loads:
        seen = first_days.setdefault(load["source"], {})
        seen[load["vendor"]] = min(load["usage_date"], seen.get(load["vendor"], date.max))
    feeds = []
    for source in project.sources:
        lifetime = source.lifetime(project.settings.start_date, project.today)
        seen = {} if source.vendor else first_days.get(source.name, {})
        if not seen:
            feeds.append(Feed(source, source.vendor or source.name, lifetime))
        for vendor, first in sorted(seen.items()):
            # A provider that joins a source later was not missing before it joined.
            start = lifetime.start if first == min(seen.values()) else first
            feeds.append(Feed(source, vendor, lifetime & Window(start, lifetime.end)))
    return feeds


def source_days(
    reader: Reader, project: Project, window: Window, loads: Sequence[Row] | None = None
) -> list[SourceDay]:
    """Every expected feed and day of the window, as the marts have it. Pass `loads` if they are read already."""
    if loads is None:
        needs_ledger = not all(source.vendor for source in project.sources)
        loads = read_first_loads(reader) if needs_ledger else []
    built: dict[tuple[str, str], dict[date, tuple[DayStatus, FeeStatus]]] = defaultdict(dict)
    # Where reading is free, one statement serves every window, and so the dashboard can keep its rows.
    read = project.history if reader.dialect.engine == "duckdb" else window
    for row in reader.query(
        "select source, vendor, status, fees, array_agg(usage_date order by usage_date) as days "
        f"from {reader.table('billing_marts.daily_source_status', read)} "
        f"where {within('usage_date', read)} group by 1, 2, 3, 4"
    ):
        inside = row["days"][bisect_left(row["days"], window.start) : bisect_left(row["days"], window.end)]
        built[row["source"], row["vendor"]] |= dict.fromkeys(inside, (row["status"], row["fees"]))
    days = []
    for feed in feeds_of(project, loads):
        name, role, due = feed.source.name, feed.source.role, feed.source.due_through(project.clock())
        if role == "queries":
            continue
        statuses = built[name, feed.vendor]
        for day in feed.days & window:
            status, fees = statuses.get(day, ("missing", "reported"))
            if status == "missing" and day > due:
                status = "pending"
            days.append(SourceDay(day, name, feed.vendor, role, status, fees))
    return days


def cost_days(reader: Reader, project: Project, window: Window) -> list[SourceDay]:
    return [day for day in source_days(reader, project, window) if day.role == "cost"]


def total_status(days: Iterable[SourceDay]) -> TotalStatus:
    """How far a total over these days can be trusted."""
    unsettled = [day for day in days if not day.is_complete]
    if any(day.has_gap for day in unsettled):
        return "incomplete"
    return "unfinished" if unsettled else "complete"


def describe_gaps(days: Iterable[SourceDay]) -> list[str]:
    missing: dict[str, list[date]] = defaultdict(list)
    without_fees: dict[str, list[date]] = defaultdict(list)
    for day in days:
        if day.status == "missing":
            missing[feed_name(day.source, day.vendor)].append(day.usage_date)
        elif day.fees == "unknown":
            without_fees[feed_name(day.source, day.vendor)].append(day.usage_date)
    return [f"Incomplete: {name} has no data for {list_days(found)}." for name, found in missing.items()] + [
        f"Incomplete: {name} does not show its plan fees for {list_days(found)}. "
        "Add them under [[fixed_fees]] with a `to` day, as 0 if there were none, and run `billing run`."
        for name, found in without_fees.items()
    ]


def list_days(days: Iterable[date], most: int = 4) -> str:
    windows = runs_of(days)
    more = f" and {len(windows) - most} earlier periods" if len(windows) > most else ""
    return ", ".join(map(str, windows[-most:])) + more
