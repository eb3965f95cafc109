"""Does the attributed fact equal what each vendor stated: within 1% a day, or near its figure for the cycle?"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from billing_assets.alerts.outbox import Alert
from billing_assets.checks.check import Check, CheckResult
from billing_assets.completeness import feed_name, list_days
from billing_assets.money import ZERO, dollars
from billing_assets.planner.plan import read_plan
from billing_assets.project import Project
from billing_assets.vendor_figures import Comparison, compare_figures
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.layout import SNAPSHOTS
from billing_assets.window import Window

FACT = "billing_attrib.fact_cost_attributed"
_TOLERANCE = Decimal("0.01")
# Where credits cancel a day's cost, 1% of nothing would not cover rounding each row to nine places.
_ROUNDING = Decimal("0.001")


@dataclass
class Day:
    stated: Decimal = ZERO
    ours: Decimal = ZERO

    @property
    def disagrees(self) -> bool:
        return abs(self.ours - self.stated) > max(abs(self.stated) * _TOLERANCE, _ROUNDING)


def _read_days(project: Project, warehouse: Warehouse, window: Window) -> dict[tuple[str, str, date], Day]:
    days: dict[tuple[str, str, date], Day] = defaultdict(Day)
    lifetimes = {s.name: s.lifetime(project.settings.start_date, project.today) for s in project.sources}
    for row in warehouse.query(
        "select source, vendor, usage_date, currency, uses_settings_rate, amount, cost_usd "
        f"from {warehouse.table(SNAPSHOTS)} where {within('usage_date', window)}"
    ):
        if row["usage_date"] in lifetimes.get(row["source"], ()):
            # A rate in the settings may have been corrected since the load.
            rate = row["uses_settings_rate"] and project.settings.units_per_usd(row["currency"], row["usage_date"])
            stated = row["amount"] / rate if rate else row["cost_usd"]
            days[row["source"], row["vendor"], row["usage_date"]].stated += stated
    files = "".join(f" or source = {warehouse.dialect.text(s.name)}" for s in project.sources if s.states_estimates)
    for row in warehouse.query(
        f"select source, vendor, usage_date, sum(cost_usd) as cost_usd from {warehouse.table(FACT)} "
        f"where {within('usage_date', window)} and (cost_basis = 'billed'{files}) group by 1, 2, 3"
    ):
        days[row["source"], row["vendor"], row["usage_date"]].ours = row["cost_usd"]
    return days


def evaluate(project: Project, warehouse: Warehouse, window: Window) -> CheckResult:
    # A load that arrived after the last build is not a disagreement.
    waiting = set(read_plan(warehouse, project).stale_days("costs"))
    days = {key: day for key, day in _read_days(project, warehouse, window).items() if key[2] not in waiting}
    wrong: dict[tuple[str, str], dict[date, Day]] = defaultdict(dict)
    for (source, vendor, usage_date), day in days.items():
        if day.disagrees:
            wrong[source, vendor][usage_date] = day
    cycles = [each for each in compare_figures(warehouse, project, window) if waiting.isdisjoint(each.period)]
    alerts = [_daily_alert(*feed, found) for feed, found in wrong.items()]
    alerts += [_cycle_alert(each) for each in cycles if each.disagrees]
    agreed = f"{len(days)} daily totals and {sum(each.gap is not None for each in cycles)} cycle figures agree"
    return CheckResult(
        passed=not alerts,
        summary=" ".join(alert.lines[0] for alert in alerts) or agreed,
        failing_days=sorted({day for found in wrong.values() for day in found}),
        alerts=alerts,
    )


def _daily_alert(source: str, vendor: str, days: dict[date, Day]) -> Alert:
    name = feed_name(source, vendor)
    ours, stated = sum((d.ours for d in days.values()), ZERO), sum((d.stated for d in days.values()), ZERO)
    return Alert(
        f"reconciliation:{source}:{vendor}:{max(days):%Y-%m}",
        f"Totals for {name} do not match what it sent",
        (f"For {list_days(days)} {name} stated {dollars(stated)}, and the tables hold {dollars(ours)}.",),
        "/health",
    )


def _cycle_alert(found: Comparison) -> Alert:
    show = "{:,.0f}".format if found.measure == "quantity" else dollars
    return Alert(
        f"reconciliation:{found.source}:{found.measure}:{found.period.start}",
        f"Our figure for {found.source} is far from the vendor's",
        (
            f"For {found.period} {found.source} gives {show(found.theirs)} ({found.origin}), "
            f"and we have {show(found.ours)}.",
            "Check the prices and plan in the settings, and look for charges that its API leaves out.",
        ),
        "/health",
    )


CHECK = Check("reconciliation", FACT, __doc__, evaluate)
