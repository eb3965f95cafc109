"""Does at least 95% of each day's cost have both an env and an app?"""

from collections.abc import Collection, Mapping
from datetime import date
from decimal import Decimal

from billing_assets.alerts.outbox import Alert
from billing_assets.analysis.attribution.coverage import (
    LIMIT,
    DayCoverage,
    failing_days,
    item_name,
    largest_unmatched,
    latest_breach,
    share_over,
)
from billing_assets.analysis.completeness.days import list_days, source_days
from billing_assets.checks.check import Check, CheckResult
from billing_assets.core.days import Window
from billing_assets.core.money import dollars
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX

_KEY = "coverage:"
_NEWS_DAYS = 7
_LOOK_BACK_DAYS = 62  # to find where a breach began
_WORTH_A_MESSAGE_USD = Decimal(1)
_ITEMS_NAMED = 5


def _days_read(project: Project, window: Window) -> Window:
    return Window(window.start, project.history.end).reaching_back(_LOOK_BACK_DAYS) & project.history


def _evaluate(project: Project, reader: Reader, window: Window) -> CheckResult:
    seen = _days_read(project, window)
    days = _read_days(reader, project, seen)
    ever_failing = failing_days(days)
    failing = [day for day in ever_failing if day in window]
    if not failing:
        return CheckResult(True, _describe_pass(days, window))
    span = Window.spanning(failing)
    items = _name_items(reader, span)
    alerts = []
    if breach := breach_to_announce(days, ever_failing, project.today):
        announced = reader.query(
            f"select alert_key from {reader.table(ALERT_OUTBOX)} where starts_with(alert_key, @key)", key=_KEY
        )
        may_be_older = seen.start > project.history.start and (breach.start - seen.start).days <= _NEWS_DAYS
        whole = Window(project.history.start, breach.end) if may_be_older else breach
        key = alert_key(whole, [row["alert_key"] for row in announced])
        alerts.append(_alert(key, days, breach, items if breach == span else _name_items(reader, breach)))
    worst = max(days[day].unattributed_usd / days[day].total_usd for day in failing)
    summary = f"up to {worst:.1%} of cost is unattributed on {list_days(failing)}. Largest: {'; '.join(items[:3])}"
    details = {"largest_unmatched": "\n".join(items)}
    return CheckResult(False, summary, failing, alerts, details, lasting=[Window.ending(day, 1) for day in failing])


def breach_to_announce(days: Mapping[date, DayCoverage], failing: list[date], today: date) -> Window | None:
    """One that ended long ago is history that a backfill brought, and one of a few cents is noise."""
    breach = latest_breach(failing)
    if not breach or breach.last not in Window.ending(today, _NEWS_DAYS + 1):
        return None
    return (
        breach if sum(days[day].unattributed_usd for day in failing if day in breach) >= _WORTH_A_MESSAGE_USD else None
    )


def alert_key(breach: Window, announced: Collection[str]) -> str:
    """A breach keeps the key that it was announced with, though backfills and restatements move its first day."""
    return min((key for key in announced if key >= f"{_KEY}{breach.start}"), default=f"{_KEY}{breach.last}")


def _read_days(reader: Reader, project: Project, window: Window) -> dict[date, DayCoverage]:
    deliveries = source_days(reader, project, window)
    arriving = [day for day in deliveries if day.status in ("pending", "unfinished")]
    unsettled = {day.usage_date for day in arriving if day.role == "cost"}
    awaits_events: set[date] = set()
    if any(rule.splits_by_events for rule in project.settings.rules):
        # Until its events arrive, cost that is split by them has no app.
        awaits_events = {day.usage_date for day in arriving if day.role == "events" and day.status == "pending"}
    return {
        row["usage_date"]: DayCoverage(row["unattributed"], row["total"], row["usage_date"] not in unsettled)
        for row in reader.query(
            "select usage_date, sum(unattributed_absolute_usd) as unattributed, sum(absolute_cost_usd) as total "
            f"from {reader.table('billing_marts.unattributed_cost_daily')} "
            f"where {within('usage_date', window)} group by usage_date"
        )
        if row["usage_date"] not in awaits_events
    }


def _describe_pass(days: Mapping[date, DayCoverage], window: Window) -> str:
    settled = share_over({day: found for day, found in days.items() if found.is_settled}, window)
    if settled is None:
        return f"no finished day of {window} has cost to judge"
    return f"{settled:.1%} of cost is unattributed over {window}"


def _name_items(reader: Reader, window: Window) -> list[str]:
    return [
        f"{item_name(item)}: {dollars(item['size_usd'])} lacks {item['lacks']}"
        for item in largest_unmatched(reader, window, _ITEMS_NAMED)
    ]


def _alert(key: str, days: Mapping[date, DayCoverage], breach: Window, items: list[str]) -> Alert:
    lines = (
        f"{share_over(days, breach):.1%} of cost over {breach} has no env or no app. The largest items:",
        *items,
        "`billing report coverage` prints rules for them.",
    )
    return Alert(key, f"Unattributed cost has reached {LIMIT:.0%}", lines, "/health")


CHECK = Check("attribution_coverage", "billing_attrib.fact_cost_attributed", __doc__, _evaluate, days_read=_days_read)
