"""Whose a budget is, for routes to match: the values that it names, and who has most of its cost."""

from collections import defaultdict
from decimal import Decimal

from billing_assets.alerts.incidents.incident import About
from billing_assets.analysis.attribution.matching import match_sql
from billing_assets.config.attribution import AttributedMatch, Taxonomy, matches_any
from billing_assets.config.settings import Settings
from billing_assets.core.cost_model import smallest_table
from billing_assets.core.days import Window
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader


def named_values(match: AttributedMatch, taxonomy: Taxonomy) -> About:
    """With globs spelt out where the taxonomy can."""
    listed = dict(taxonomy)
    return tuple(
        (dimension, value)
        for dimension, globs in match.columns().items()
        for glob in globs
        for value in [each for each in listed.get(dimension, ()) if matches_any(each, [glob])] or [glob]
    )


def main_owners(reader: Reader, settings: Settings, match: AttributedMatch, days: Window) -> About:
    """Those with over half of its cost. A budget for the whole company is no team's."""
    routed = {name for route in settings.alerts.routes for name, globs in route.match if globs}
    dimensions = [name for name in ("app", *settings.own_dimensions) if name in routed - match.columns().keys()]
    if not dimensions or not match.column_names():
        return ()
    keys, table = ", ".join(dimensions), smallest_table([*match.column_names(), *dimensions])
    rows = reader.query(
        f"select {keys}, sum(underlying_cost_usd) as cost from {reader.table(table, days)} "
        f"where {within('usage_date', days)} and {match_sql(reader.dialect, match)} group by {keys}"
    )
    costs: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    for row in rows:
        for name in dimensions:
            costs[name, row[name]] += row["cost"]
    total = sum(row["cost"] for row in rows)
    return tuple(sorted(owner for owner, cost in costs.items() if 2 * cost > total > 0))
