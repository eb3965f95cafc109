"""How far each source's days, and so any total over them, can be trusted. An undelivered day is unknown, never $0.

The mart `daily_source_status` decides each day's status, for dbt's models and for reports alike. Added here is what
it cannot know: the clock, which makes a missing day pending until it is due, and what has happened since it was built.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from typing import Literal, NamedTuple, get_args

from billing_assets.analysis.completeness.counted_twice import counted_twice
from billing_assets.analysis.completeness.past_fees import FeeStatus
from billing_assets.connector.bills import read_bills
from billing_assets.connector.gaps import read_gaps
from billing_assets.connector.source import Source
from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.marks import untested_in_view
from billing_assets.warehouse.tables.loads import LOAD_LEDGER

DayStatus = Literal["final", "unfinished", "pending", "missing"]
"""Pending: not delivered, but still within the vendor's normal lag."""
TotalStatus = Literal["complete", "unfinished", "incomplete"]
Split = Literal["event_split", "no_events"] | None
_Built = dict[date, tuple[DayStatus, FeeStatus, Split]]

_RECENT_DAYS = 31

BY_APP = ("app",)
"""The dimensions that a rule can split by events."""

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
    """A row of `daily_source_status`."""

    usage_date: date
    source: str
    vendor: str
    role: str
    status: DayStatus
    fees: FeeStatus = "reported"
    awaits_bill: bool = False
    """It is unfinished because a sheet lacks a recurring bill."""
    also_in: str | None = None
    """For a sheet, another source that may hold the same cost. Only the user can say whether it does."""
    overdue: Window | None = None
    """On a pending day of a feed that has stopped, the recent days that it owes."""
    is_untested: bool = False
    """It is missing because its build has not finished. The marts may hold wrong rows for it."""
    is_dropped: bool = False
    """The settings no longer count it, but the marts do until they are rebuilt. Its source may be gone."""
    split: Split = None
    """Whether a rule split some of its cost by events, or would have if the day had any."""
    events: TotalStatus | Literal["none"] = "complete"
    """In an answer by app, the status of those events. With `none` no more will come, but the day does not compare."""
    is_held: bool = False
    """It is undelivered because a delivery is held. What was stored before still counts."""

    @property
    def month(self) -> str:
        return self.usage_date.isoformat()[:7]

    @property
    def is_delivered(self) -> bool:
        return self.status in ("final", "unfinished")

    @property
    def is_arriving(self) -> bool:
        """The vendor will soon add to it. A sheet's next bill may be weeks away."""
        return self.status in ("unfinished", "pending") and not self.awaits_bill

    @property
    def lacks_fees(self) -> bool:
        """The day's cost leaves out plan fees of an unknown amount."""
        return self.fees == "unknown"

    @property
    def lacks_events(self) -> bool:
        """Its total stands, but what events should have split has no app."""
        return self.events == "incomplete"

    @property
    def is_unsplit(self) -> bool:
        """In an answer by app, it would show the apps as cheaper than they were."""
        return self.events in ("incomplete", "none")

    @property
    def is_in_doubt(self) -> bool:
        """Its cost may be wrong, though the marts call it delivered."""
        return self.lacks_fees or bool(self.also_in) or self.is_untested or self.is_dropped

    @property
    def has_reported_fees(self) -> bool:
        """Its plan fees are the vendor's own figures, and so compare with another day's."""
        return self.fees == "reported"

    @property
    def has_gap(self) -> bool:
        """Waiting for the vendor's normal lag will not complete it."""
        return self.status == "missing" or self.is_in_doubt or self.overdue is not None or self.lacks_events

    @property
    def is_complete(self) -> bool:
        """As the dbt macro `day_is_complete`, which knows of no doubt but fees."""
        return self.status == "final" and not self.is_in_doubt and self.events in ("complete", "none")


def feed_name(source: str, vendor: str) -> str:
    return source if source == vendor else f"{source} ({vendor})"


def read_first_loads(reader: Reader) -> list[Row]:
    """The ledger's first and last day, and its first and last load, for each source and vendor."""
    return reader.query(
        f"select {FIRST_LOAD_KEYS}, min(usage_date) as usage_date, max(usage_date) as last_usage_date, "
        "min(loaded_at) as loaded_at, max(loaded_at) as last_loaded_at "
        f"from {reader.table(LOAD_LEDGER)} group by 1, 2, 3, 4"
    )


def feeds_of(project: Project, loads: Iterable[Row]) -> list[Feed]:
    """Every source and vendor that should deliver. The ledger rows in `loads` name the vendors of FOCUS sources."""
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
    """Each feed and day of the window that is expected or in the marts. Pass `loads` if they are read already."""
    if loads is None:
        needs_ledger = not all(source.vendor for source in project.sources)
        loads = read_first_loads(reader) if needs_ledger else []
    feeds = feeds_of(project, loads)
    also_in: dict[tuple[str, str], dict[date, str]] = defaultdict(dict)
    for each in counted_twice(reader, project, [(f.source.name, f.vendor) for f in feeds if f.source.role == "cost"]):
        also_in[each.sheet, each.vendor] |= dict.fromkeys(each.days | each.billed_on, each.other_name)
    feeds = [feed for feed in feeds if feed.source.shapes_cost]
    now, recent = project.clock(), Window.ending(project.today, _RECENT_DAYS) & project.history
    is_recent = any(feed.source.due_through(now) < window.last for feed in feeds)
    built = _read_built(reader, project, Window(min(window.start, recent.start), recent.end) if is_recent else window)
    untested = untested_in_view(reader, window)
    gaps_of = cache(partial(read_gaps, reader))
    days = []
    for feed in feeds:
        name, role, due = feed.source.name, feed.source.role, feed.source.due_through(now)
        own, others, keeps_bills = built[name, feed.vendor, role], also_in[name, feed.vendor], feed.source.keeps_bills
        overdue = _overdue(own, feed.days & recent, due)
        # A hold makes days missing, so a feed that is merely within its lag needs no look.
        is_lacking = overdue or any(day <= due and own[day][0] == "missing" for day in own if day in window)
        gaps = gaps_of(name) if is_lacking else []
        held = {day for gap in gaps if (gap.kind, gap.vendor) == ("held", feed.vendor) for day in gap.days}
        for day in feed.days & window:
            status, fees, split = own.pop(day, ("missing", "reported", None))
            if day in untested:
                days.append(SourceDay(day, name, feed.vendor, role, "missing", is_untested=True))
                continue
            if status == "missing" and day > due:
                days.append(SourceDay(day, name, feed.vendor, role, "pending", fees, False, others.get(day), overdue))
            else:
                awaits_bill = keeps_bills and status == "unfinished"
                days.append(
                    SourceDay(day, name, feed.vendor, role, status, fees, awaits_bill, others.get(day), split=split)
                )
            if status == "missing" and day in held:
                days[-1] = days[-1]._replace(is_held=True)
    shown = window & project.history
    return days + [
        SourceDay(day, *feed_key, status, fees, is_dropped=True)
        for feed_key, unexpected in sorted(built.items())
        for day, (status, fees, _) in sorted(unexpected.items())
        if day in shown and status != "missing"
    ]


def _read_built(reader: Reader, project: Project, window: Window) -> dict[tuple[str, str, str], _Built]:
    """By source, vendor and role."""
    built: dict[tuple[str, str, str], _Built] = defaultdict(dict)
    # Where reading is free, one statement serves every window, and so the dashboard can keep its rows.
    read = project.history if reader.dialect.engine == "duckdb" else window
    for row in reader.query(
        "select source, vendor, role, status, fees, split, array_agg(usage_date order by usage_date) as days "
        f"from {reader.table('billing_marts.daily_source_status', read)} "
        f"where {within('usage_date', read)} group by 1, 2, 3, 4, 5, 6"
    ):
        inside = row["days"][bisect_left(row["days"], window.start) : bisect_left(row["days"], window.end)]
        built[row["source"], row["vendor"], row["role"]] |= dict.fromkeys(
            inside, (row["status"], row["fees"], row["split"])
        )
    return built


def _overdue(built: _Built, expected: Window, due: date) -> Window | None:
    """The days after a feed's last delivery that were due."""
    delivered = (day for day in expected if day in built and built[day][0] != "missing")
    return expected & Window.inclusive(max(delivered, default=date.min) + DAY, due) or None


def with_events(days: Sequence[SourceDay], today: date) -> list[SourceDay]:
    """The days of cost among `source_days`, as an answer by app must judge them."""
    events: dict[date, list[SourceDay]] = defaultdict(list)
    for day in days:
        if day.role == "events":
            events[day.usage_date].append(day)

    def judged(day: SourceDay) -> SourceDay:
        status = total_status(events[day.usage_date])
        if status == "complete":
            return day._replace(events="none") if day.split == "no_events" else day
        # A nightly export is not yet late in the morning.
        return day._replace(events="unfinished" if day.usage_date >= today - DAY else status)

    return [judged(day) if day.split else day for day in days if day.role == "cost"]


def days_by(days: Sequence[SourceDay], by: Collection[str]) -> list[SourceDay]:
    """For a coarser answer than the days were read for. A sum over all apps needs no events."""
    if _needs_events(by):
        return list(days)
    return [day if day.events == "complete" else day._replace(events="complete") for day in days]


def _needs_events(by: Collection[str]) -> bool:
    return any(name in by for name in BY_APP)


def cost_days(
    reader: Reader, project: Project, window: Window, *, by: Collection[str] = (), with_idle: bool = False
) -> list[SourceDay]:
    """The days behind an answer that groups or filters `by` these dimensions.

    A sheet's vendor is idle where it has no bill and awaits none. A report would list it at $0 for ever.
    """
    days = source_days(reader, project, window)
    days = with_events(days, project.today) if _needs_events(by) else [day for day in days if day.role == "cost"]
    sheets = {source.name for source in project.sources if source.keeps_bills}
    if with_idle or not sheets:
        return days
    bills = read_bills(reader)
    active = {(day.source, day.vendor) for day in days if day.source not in sheets or day.awaits_bill}
    for name in sheets:
        costing = [bill for bill in bills[name] if bill.billed_on in window or bill.period & window]
        active |= {(name, bill.vendor) for bill in costing}
        # Whatever it holds, one vendor must say whether the sheet was read.
        if not costing:
            active.update([(day.source, day.vendor) for day in days if day.source == name][:1])
    return [day for day in days if (day.source, day.vendor) in active]


def total_status(days: Iterable[SourceDay]) -> TotalStatus:
    """How far a total over these days can be trusted."""
    unsettled = [day for day in days if not day.is_complete]
    if any(day.has_gap for day in unsettled):
        return "incomplete"
    return "unfinished" if unsettled else "complete"


def worst_status(statuses: Iterable[TotalStatus]) -> TotalStatus:
    """The status of a sum of totals."""
    return max(statuses, key=get_args(TotalStatus).index, default="complete")


def list_days(days: Iterable[date], most: int = 4) -> str:
    windows = runs_of(days)
    more = f" and {len(windows) - most} earlier periods" if len(windows) > most else ""
    return ", ".join(map(str, windows[-most:])) + more
