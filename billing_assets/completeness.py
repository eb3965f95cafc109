"""Which days each source has delivered. An undelivered day is unknown, never $0."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal

from billing_assets.project import Project
from billing_assets.tables.loads import LOAD_LEDGER
from billing_assets.vendors.source import Source
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.window import Window, runs_of

DayStatus = Literal["final", "unfinished", "pending", "missing"]
"""Pending: not delivered, but still within the vendor's normal lag."""
TotalStatus = Literal["complete", "unfinished", "incomplete"]


@dataclass(frozen=True)
class Feed:
    """One vendor within one source, and the days on which we expect to hear from it."""

    source: Source
    vendor: str
    days: Window

    @property
    def name(self) -> str:
        return feed_name(self.source.name, self.vendor)


@dataclass(frozen=True)
class SourceDay:
    usage_date: date
    source: str
    vendor: str
    role: str
    status: DayStatus


def feed_name(source: str, vendor: str) -> str:
    return source if source == vendor else f"{source} ({vendor})"


def expected_feeds(reader: Reader, project: Project) -> list[Feed]:
    if all(source.vendor for source in project.sources):
        return feeds_of(project, [])
    sql = f"select source, vendor, min(usage_date) as usage_date from {reader.table(LOAD_LEDGER)} group by 1, 2"
    return feeds_of(project, reader.query(sql))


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


def source_days(reader: Reader, project: Project, window: Window) -> list[SourceDay]:
    """Every expected feed and day of the window, as the marts have it."""
    built = {
        (row["usage_date"], row["source"], row["vendor"]): row["status"]
        for row in reader.query(
            f"select usage_date, source, vendor, status from {reader.table('billing_marts.daily_source_status')} "
            f"where {within('usage_date', window)} and status != 'missing'"
        )
    }
    now = project.clock()
    days = []
    for feed in expected_feeds(reader, project):
        if feed.source.role == "queries":
            continue
        for day in feed.days & window:
            status = built.get((day, feed.source.name, feed.vendor), "missing")
            if status == "missing" and day > feed.source.due_through(now):
                status = "pending"
            days.append(SourceDay(day, feed.source.name, feed.vendor, feed.source.role, status))
    return days


def cost_days(reader: Reader, project: Project, window: Window) -> list[SourceDay]:
    return [day for day in source_days(reader, project, window) if day.role == "cost"]


def total_status(days: Iterable[SourceDay]) -> TotalStatus:
    """How far a total over these days can be trusted."""
    statuses = {day.status for day in days}
    if "missing" in statuses:
        return "incomplete"
    return "complete" if statuses <= {"final"} else "unfinished"


def describe_gaps(days: Iterable[SourceDay]) -> list[str]:
    missing: dict[str, list[date]] = {}
    for day in days:
        if day.status == "missing":
            missing.setdefault(feed_name(day.source, day.vendor), []).append(day.usage_date)
    return [f"Incomplete: {name} has no data for {list_days(found)}." for name, found in missing.items()]


def list_days(days: Iterable[date], most: int = 4) -> str:
    windows = runs_of(days)
    more = f" and {len(windows) - most} earlier periods" if len(windows) > most else ""
    return ", ".join(map(str, windows[-most:])) + more
