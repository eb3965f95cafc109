"""Unit metrics whose filter finds no cost, and the likely reason."""

from collections.abc import Mapping, Sequence
from typing import Any

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.config.attribution import AttributedMatch, UnitMetric
from billing_assets.core.days import Window

AMOUNTS = ("cost_usd", "amortized_cost_usd", "underlying_cost_usd")


def has_no_cost(row: Mapping[str, Any]) -> bool:
    """As the dbt macro `per_unit` judges it. A cost that is unknown is not none."""
    return all(row[name] == 0 for name in AMOUNTS)


def describe_costless(
    metrics: Sequence[UnitMetric], by_day: Sequence[Mapping[str, Any]], days: Sequence[SourceDay], window: Window
) -> list[str]:
    """A sentence for each metric that has final days among these rows of `daily_unit_costs`, and no cost."""
    settled = {row["metric"] for row in by_day if row["cost_status"] == "final"}
    costless = settled - {row["metric"] for row in by_day if any(row[name] for name in AMOUNTS)}
    feeds = {(day.source, day.vendor) for day in days if day.role == "cost" and day.usage_date in window}
    return [
        f"`{metric.name}` matched no cost over {window}, so it has no cost per unit.{_reason(metric.cost, feeds)}"
        for metric in metrics
        if metric.name in costless
    ]


def _reason(cost: AttributedMatch, feeds: set[tuple[str, str]]) -> str:
    if not any(cost.may_match_feed(*feed) for feed in feeds):
        return " No source covers it on these days. Check its `vendor`, and the source's `since` and `until`."
    if cost.labels:
        return " As in a rule, `labels` are a resource's own. For a project's, write `project_labels`."
    return " Check its `cost` filter against `billing costs`." if cost.column_names() else ""
