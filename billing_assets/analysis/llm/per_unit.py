"""The LLM cost in each unit metric."""

from collections.abc import Sequence
from decimal import Decimal

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.analysis.llm.feeds import LLM_COST
from billing_assets.config.attribution import UnitMetric
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_AMOUNTS = tuple(each.column for each in Counting)


def cost_and_units(reader: Reader, project: Project, window: Window, days: Sequence[SourceDay]) -> list[Row]:
    """A row for each metric that counts some LLM cost. `days` are those of the feeds that have LLM cost."""
    metrics = project.settings.unit_metrics if project.settings.events is not None else ()
    if not metrics:
        return []
    costs = reader.query(
        f"select usage_date, unit_metrics, {', '.join(f'sum({name}) as {name}' for name in _AMOUNTS)}, "
        "sum(case when token_status = 'counted' then tokens else 0 end) as tokens, "
        "count(case when token_status = 'unknown' and underlying_cost_usd != 0 then 1 end) as uncounted "
        f"from {reader.table(LLM_COST, window)} where {within('usage_date', window)} group by 1, 2"
    )
    units = reader.query(
        f"select usage_date, metric, units from {reader.table('billing_marts.daily_unit_costs', window)} "
        f"where {within('usage_date', window)} and events_status = 'final' and has_source"
    )
    return [
        _on_final_days(metric, own, [row for row in units if row["metric"] == metric.name], days)
        for metric in metrics
        if (own := [row for row in costs if metric.name in row["unit_metrics"].split(",")])
    ]


def _on_final_days(metric: UnitMetric, costs: list[Row], units: list[Row], days: Sequence[SourceDay]) -> Row:
    """A day that lacks some of its cost would look cheap, and one that lacks events dear."""
    unsettled = {
        day.usage_date for day in days if not day.is_complete and metric.cost.may_match_feed(day.source, day.vendor)
    }
    counted = {row["usage_date"]: row["units"] for row in units if row["usage_date"] not in unsettled}
    rows = [row for row in costs if row["usage_date"] in counted]

    def summed(name: str) -> Decimal | None:
        return sum((row[name] for row in rows), ZERO) if counted else None

    return {
        "metric": metric.name,
        "per": metric.per,
        **{name: summed(name) for name in _AMOUNTS},
        "tokens": None if summed("uncounted") else summed("tokens"),
        "units": sum(counted.values()) if counted else None,
        "days_counted": len(counted),
    }
