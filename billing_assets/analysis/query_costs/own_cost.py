"""What this system's own queries cost."""

from datetime import date
from decimal import Decimal

from billing_assets.analysis.query_costs.usage import has_query_source
from billing_assets.core.days import Window
from billing_assets.core.tracks import QUERY_COST
from billing_assets.project import Project
from billing_assets.vendors.bigquery_jobs.rollup import OWN_QUERIES
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

OWN_BUDGET_USD = Decimal(5)
"""A month."""


def own_daily_cost(reader: Reader, project: Project, window: Window) -> dict[date, Decimal]:
    """At list price. A day is left out when no job with our label was seen, or its cost is unknown."""
    if not has_query_source(project):
        return {}
    rows = reader.query(
        f"select usage_date, cost_usd from {reader.table(QUERY_COST)} "
        f"where {within('usage_date', window)} and query_id = @own and cost_usd is not null",
        own=OWN_QUERIES,
    )
    return {row["usage_date"]: row["cost_usd"] for row in rows}
