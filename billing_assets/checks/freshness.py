"""Has each source delivered every day that is due, allowing for its vendor's normal lag?"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial

from billing_assets.alerts.outbox import Alert, raised_keys
from billing_assets.analysis.completeness.days import Feed, feeds_of, list_days
from billing_assets.analysis.completeness.overdue import Overdue, overdue_bills
from billing_assets.analysis.duplicates.record import read_duplicates
from billing_assets.checks.check import Check, CheckResult
from billing_assets.connector.bills import read_bills
from billing_assets.connector.delivery import Gap
from billing_assets.connector.gaps import read_gaps
from billing_assets.connector.source import Source
from billing_assets.core.days import DAY, Window
from billing_assets.pipeline.run_log import failing_sources
from billing_assets.project import Project
from billing_assets.vendors.sheet import Sheet
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.stored_format import current_loads_sql
from billing_assets.warehouse.tables.runs import DATA_FRESHNESS

# A source may be fetched only twice a day, so a day can be due for some hours before we ask for it.
_GRACE = DAY / 2
_EFFECTS = {
    "cost": "Those days are unknown, not free: totals that include them are marked incomplete.",
    "events": "Total cost is not affected. Unit costs, and cost that is shared by events, are marked incomplete.",
    "queries": "The bill is not affected. Query costs that include those days are marked incomplete.",
    "revenue": "Cost is not affected. The margin leaves those days out, and is marked incomplete.",
}


@dataclass(frozen=True)
class Freshness:
    feed: Feed
    first: date | None
    latest: date | None
    due: date
    missing: list[date]
    """Days that are due and that the vendor should still have."""
    causes: list[Gap]
    """The held deliveries and stopped exports behind some of those days."""
    last_gap: Window | None = None
    """The undelivered days around the last that is missing, due or not. None unless a later day was delivered."""
    overdue: Overdue | None = None
    """A sheet's bill that is late. It is no outage, and the `bills` check tells of it."""

    @property
    def status(self) -> str:
        if not self.missing:
            return "overdue" if self.overdue else "fresh"
        if self.latest is None:
            return "never_loaded"
        return "stale" if self.latest < self.due else "has_gaps"

    def __str__(self) -> str:
        name = self.feed.name
        if self.causes:
            return f"{name} is incomplete for {list_days(self.missing)}: {'; '.join(_explained(self.causes))}"
        if self.missing:
            return f"{name} has no data for {list_days(self.missing)}"
        if self.overdue:
            return f"{name} awaits a bill that was due about {self.overdue.due}"
        return f"{name} is fresh" + (f" through {self.latest}" if self.latest else "")


def _explained(gaps: Sequence[Gap]) -> Iterator[str]:
    """Files that are held under one id have one remedy."""
    counts = Counter(gap.id for gap in gaps)
    for gap in {gap.id: gap for gap in gaps}.values():
        yield gap.cause + (f" (one of {counts[gap.id]} held under that id)" if counts[gap.id] > 1 else "")


def judge(feed: Feed, delivered: Collection[date], now: datetime, gaps: Sequence[Gap]) -> Freshness:
    due = min(feed.source.due_through(now - _GRACE), feed.days.last)
    gaps = [gap for gap in gaps if gap.vendor == feed.vendor]
    # Days before a source's first are unknown in totals, but a short history is not a fault to fix.
    first = min(delivered, default=None)
    since = min([first or date.min, *(gap.days.start for gap in gaps)])
    expected = feed.days & Window.inclusive(max(since, feed.source.history_start(now.date())), due)
    held = {day for gap in gaps if gap.kind == "held" for day in gap.days & feed.days}
    missing = sorted(held.union(expected).difference(delivered))
    causes = [gap for gap in gaps if any(day in gap.days for day in missing)]
    latest, last_gap = max(delivered, default=None), None
    if missing and latest and missing[-1] < latest:
        start = max((day + DAY for day in delivered if day < missing[-1]), default=missing[0])
        last_gap = Window(start, min(day for day in delivered if day > missing[-1]))
    return Freshness(feed, first, latest, due, missing, causes, last_gap)


def read_loaded_days(reader: Reader) -> list[Row]:
    return reader.query(
        "select source, vendor, raw_table, proves_day, min(usage_date) as usage_date, "
        "array_agg(distinct usage_date) as days "
        f"from ({current_loads_sql(reader)}) as loads group by 1, 2, 3, 4"
    )


def read_freshness(reader: Reader, project: Project) -> list[Freshness]:
    return _of_sources(reader, project, read_loaded_days(reader), project.sources)


def _of_sources(reader: Reader, project: Project, loads: Sequence[Row], sources: Sequence[Source]) -> list[Freshness]:
    copies, names = read_duplicates(reader, project), {source.name for source in sources}
    delivered = {(row["source"], row["vendor"]): set(row["days"]) for row in loads if row["proves_day"]}
    for copy in copies:
        # A source that is only a copy of another has each day that the other has.
        if copy.action == "drop_day" and copy.usage_date in delivered.get((copy.other_source, copy.vendor), ()):
            delivered.setdefault((copy.source, copy.vendor), set()).add(copy.usage_date)
    unproven = {(row["source"], row["raw_table"]) for row in loads if not row["proves_day"]}
    gaps = {s.name: read_gaps(reader, s.name) for s in sources if (s.name, s.raw_tables[0].short_name) in unproven}
    sheets = [source for source in sources if isinstance(source, Sheet)]
    bills = read_bills(reader) if sheets else {}
    overdue = {sheet.name: overdue_bills(sheet, bills[sheet.name], project.today) for sheet in sheets}
    found = [
        judge(
            feed, delivered.get((feed.source.name, feed.vendor), set()), project.clock(), gaps.get(feed.source.name, ())
        )
        for feed in feeds_of(project, loads)
        if feed.source.name in names
    ]
    return [replace(each, overdue=overdue.get(each.feed.source.name, {}).get(each.feed.vendor)) for each in found]


def _evaluate(
    source_type: str, project: Project, warehouse: Warehouse, window: Window, loads: Sequence[Row]
) -> CheckResult:
    found = _of_sources(warehouse, project, loads, [each for each in project.sources if each.type == source_type])
    rows = [
        {
            "source": each.feed.source.name,
            "vendor": each.feed.vendor,
            "latest_usage_date": each.latest,
            "expected_usage_date": each.due,
            "missing_days": len(each.missing),
            "status": each.status,
            "checked_at": project.clock(),
        }
        for each in found
    ]
    late = [each for each in found if each.missing]
    # A source that fails outright has had its alert, which says more than this one could.
    failing = failing_sources(warehouse) if late else {}
    raised = raised_keys(warehouse) if any(each.last_gap for each in late) else set()
    return CheckResult(
        passed=not late,
        summary="\n".join(map(str, late or found)),
        failing_days=sorted({day for each in late for day in each.missing}),
        alerts=list(_alerts([each for each in late if each.feed.source.name not in failing], raised)),
        rows={DATA_FRESHNESS: rows},
    )


def _alerts(late: Sequence[Freshness], raised: Collection[str]) -> Iterator[Alert]:
    """One for each cause: the vendors that share an export stop with it."""
    told = set()
    for each in late:
        source, held = each.feed.source.name, [gap for gap in each.causes if gap.kind == "held"]
        for gap in held:
            lines = (f"{source} {gap.cause}.", f"What is stored stays, and totals for {gap.days} are incomplete.")
            yield Alert(f"held:{source}:{gap.id}", f"A delivery of {source} is held", lines, "/health")
        if held or (source, each.latest, each.missing[-1]) in told:
            continue
        told.add((source, each.latest, each.missing[-1]))
        yield Alert(
            _key(each, raised),
            f"{each.feed.name} is missing data",
            (f"{each}.", _EFFECTS[each.feed.source.role]),
            "/health",
        )


def _key(late: Freshness, raised: Collection[str]) -> str:
    """Goes by the days delivered, since those that are missing move with the clock and the vendor's history."""

    def key(day: date | None) -> str:
        return ":".join([f"freshness:{late.feed.source.name}:{late.feed.vendor}:{day}", *(g.id for g in late.causes)])

    if not (gap := late.last_gap):
        return key(late.latest)
    # It may have been told while nothing had come after it, or while it was shorter. Release 0.1 named the day after.
    return next((key(day) for day in Window.inclusive(gap.start - DAY, gap.end) if key(day) in raised), key(gap.last))


def freshness_checks(project: Project) -> list[Check]:
    types = {source.type: source.raw_tables[0].name for source in project.sources}
    return [
        Check("freshness", table, __doc__, partial(_evaluate, name), reads=(read_loaded_days,))
        for name, table in types.items()
    ]
