"""Has each source delivered every day that is due, allowing for its vendor's normal lag?"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial

from billing_assets.alerts.outbox import Alert
from billing_assets.checks.check import Check, CheckResult
from billing_assets.completeness import Feed, feeds_of, list_days
from billing_assets.files.exports import AWAITED
from billing_assets.project import Project
from billing_assets.run_log import failing_sources
from billing_assets.tables.runs import DATA_FRESHNESS
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.layout import current_loads_sql
from billing_assets.window import DAY, Window, runs_of

# A source may be fetched only twice a day, so a day can be due for some hours before we ask for it.
_GRACE = DAY / 2


@dataclass(frozen=True)
class Freshness:
    feed: Feed
    first: date | None
    latest: date | None
    due: date
    missing: list[date]
    """Days that are due and that the vendor should still have."""
    stopped: list[str]
    """The billing accounts that some of those days wait for, while others have delivered them."""

    @property
    def status(self) -> str:
        if not self.missing:
            return "fresh"
        if self.latest is None:
            return "never_loaded"
        return "stale" if self.latest < self.due else "has_gaps"

    def __str__(self) -> str:
        name = self.feed.name
        if self.stopped:
            return (
                f"{name} is incomplete for {list_days(self.missing)}: nothing came from billing account "
                f"{', '.join(self.stopped)}. Restore its export or, if it was closed, add it to closed_accounts"
            )
        if self.missing:
            return f"{name} has no data for {list_days(self.missing)}"
        return f"{name} is fresh" + (f" through {self.latest}" if self.latest else "")


def judge(feed: Feed, delivered: Collection[date], now: datetime, awaited: Mapping[str, set[date]]) -> Freshness:
    due = min(feed.source.due_through(now - _GRACE), feed.days.last)
    # Days before a source's first are unknown in totals, but a short history is not a fault to fix.
    first = min(delivered, default=None)
    expected = feed.days & Window.inclusive(max(first or date.min, feed.source.history_start(now.date())), due)
    whole = set(delivered).difference(*awaited.values())
    missing = [day for day in expected if day not in whole]
    stopped = sorted(account for account, days in awaited.items() if days.intersection(missing))
    return Freshness(feed, first, max(whole, default=None), due, missing, stopped)


def read_freshness(reader: Reader, project: Project, source_type: str | None = None) -> list[Freshness]:
    delivered: dict[tuple[str, str], set[date]] = defaultdict(set)
    awaited: dict[tuple[str, str], dict[str, set[date]]] = defaultdict(lambda: defaultdict(set))
    loads = reader.query(
        f"select source, vendor, case when scope like '{AWAITED}%' and not is_final then scope end as awaited, "
        "min(usage_date) as usage_date, array_agg(distinct usage_date) as days "
        f"from ({current_loads_sql(reader, 'proves_day')}) as loads group by 1, 2, 3"
    )
    for row in loads:
        delivered[row["source"], row["vendor"]].update(row["days"])
        if row["awaited"]:
            account = row["awaited"].removeprefix(f"{AWAITED}{row['vendor']}/")
            awaited[row["source"], row["vendor"]][account].update(row["days"])
    return [
        judge(feed, delivered[feed.source.name, feed.vendor], project.clock(), awaited[feed.source.name, feed.vendor])
        for feed in feeds_of(project, loads)
        if source_type in (None, feed.source.type)
    ]


def _evaluate(source_type: str, project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    found = read_freshness(warehouse, project, source_type)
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
    warehouse.append(DATA_FRESHNESS, rows)
    late = [each for each in found if each.missing]
    # A source that fails outright has had its alert, which says more than this one could.
    failing = failing_sources(warehouse) if late else {}
    return CheckResult(
        passed=not late,
        summary="; ".join(map(str, late or found)),
        failing_days=sorted({day for each in late for day in each.missing}),
        alerts=[_alert(each) for each in late if each.feed.source.name not in failing],
    )


def _alert(late: Freshness) -> Alert:
    gap = runs_of(late.missing)[-1]
    # Keyed on what was last delivered: the gap's own start moves as the vendor's history rolls on.
    since = late.latest if late.status != "has_gaps" else gap.end
    return Alert(
        ":".join([f"freshness:{late.feed.source.name}:{late.feed.vendor}:{since}", *late.stopped]),
        f"{late.feed.name} is missing data",
        (f"{late}.", "Those days are unknown, not free: totals that include them are marked incomplete."),
        "/health",
    )


def freshness_checks(project: Project) -> list[Check]:
    types = {source.type: source.raw_tables[0].name for source in project.sources}
    return [Check("freshness", table, __doc__, partial(_evaluate, name)) for name, table in types.items()]
