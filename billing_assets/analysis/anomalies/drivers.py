"""The services, resources and queries behind an incident."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from statistics import median

from billing_assets.analysis.anomalies.episode import Episode
from billing_assets.analysis.anomalies.judged import DAILY_USAGE
from billing_assets.analysis.anomalies.series import Series
from billing_assets.analysis.measures import PARTS, billed_beside_underlying
from billing_assets.analysis.query_costs.drivers import query_driver_lines
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import HALF_A_CENT, ZERO, dollars
from billing_assets.project import Project
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader, Row

_MOST_NAMED = 3
_LEAST_SHARE = Decimal("0.1")
_USUAL_DAYS = 21

Driver = tuple[str, Decimal, Decimal]
"""A name, its cost on the day and its usual cost."""


def driver_lines(reader: Reader, project: Project, series: Series, episode: Episode) -> list[str]:
    day = episode.latest.day
    # Drift was under way for weeks before it was found.
    before = Window.ending(episode.days.start - (15 if episode.kind == "drift" else 1) * DAY, _USUAL_DAYS)
    usual_days = [each for each in before if each.weekday() == day.weekday()]
    charges = reader.query(
        "select usage_date, service, coalesce(resource_id, project) as resource, charge_category, "
        f"sum({DAILY_USAGE}) as usage, sum(abs(estimated_underlying_usd)) as estimated, "
        f"{', '.join(f'sum({name}) as {name}' for name in (*PARTS, 'allowance_usd'))} "
        f"from {reader.table('billing_marts.daily_cost_detail')} "
        f"where {within('usage_date', Window.inclusive(before.start, day))} "
        f"and usage_date in ({', '.join(map(day_literal, [*usual_days, day]))}) "
        "and vendor = @vendor and env = @env group by 1, 2, 3, 4",
        vendor=series.vendor,
        env=series.env,
    )
    rows = [row for row in charges if row["charge_category"] == "usage"]
    services = _drivers(rows, episode, lambda row: row["service"])
    resources = _drivers(rows, episode, lambda row: row["resource"] and f"{row['resource']} ({row['service']})")
    lines = [_line(label, found) for label, found in (("Services", services), ("Resources", resources)) if found]
    if series.vendor == "gcp" and episode.sign > 0 and any("bigquery" in name.lower() for name, _, _ in services):
        lines += query_driver_lines(reader, project, episode.days.start)
    lines += _measure_lines([row for row in charges if row["usage_date"] == day])
    if any(row["estimated"] for row in rows):
        lines.append("These figures are estimated from usage and list prices; they are not a bill.")
    return lines


def _measure_lines(charges: Sequence[Row]) -> list[str]:
    """How the day's judged usage differs from its underlying cost, and that from the bill."""
    usage = [row for row in charges if row["charge_category"] == "usage"]
    discount = -sum((row["allowance_usd"] for row in usage), ZERO)
    lines = []
    if discount >= HALF_A_CENT:
        lines.append(f"That day's usage is before {dollars(discount)} of allowances and discounts.")
    if difference := billed_beside_underlying(*(sum((row[name] for row in charges), ZERO) for name in PARTS)):
        lines.append(f"In all that day, {difference}.")
    return lines


def _drivers(rows: Sequence[Row], episode: Episode, name_of: Callable[[Row], str | None]) -> list[Driver]:
    latest = episode.latest
    amounts: dict[str, dict[date, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for row in rows:
        if name := name_of(row):
            amounts[name][row["usage_date"]] += row["usage"]
    usual_days = {row["usage_date"] for row in rows} - {latest.day}
    found = [
        (name, by_day[latest.day], median([by_day[day] for day in usual_days] or [ZERO]))
        for name, by_day in sorted(amounts.items())
    ]
    moved = [each for each in found if episode.sign * (each[1] - each[2]) >= _LEAST_SHARE * abs(latest.excess)]
    return sorted(moved, key=lambda each: -abs(each[1] - each[2]))[:_MOST_NAMED]


def _line(label: str, drivers: Sequence[Driver]) -> str:
    named = (
        f"{name} {dollars(cost)}, {f'usually {dollars(usual)}' if usual else 'new'}" for name, cost, usual in drivers
    )
    return f"{label}: {'; '.join(named)}."
