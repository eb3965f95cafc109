"""A Dagster asset that follows one of the user's own models."""

import csv
from pathlib import Path

import dagster as dg

from billing_assets.orchestration.costs import Costs


@dg.asset(deps=[dg.AssetKey(["billing_custom", "daily_cost_by_owner"])])
def owner_statements(costs: Costs) -> None:
    """A CSV file for each day that has changed, for the finance team."""
    folder = Path(__file__).with_name("statements")
    folder.mkdir(exist_ok=True)
    rows = costs.query(
        f"select usage_date, owner, cost_usd from {costs.table('billing_custom.daily_cost_by_owner')} "
        f"where {costs.in_window('usage_date')} order by owner"
    )
    for day in costs.window:
        with (folder / f"{day}.csv").open("w", newline="") as file:
            csv.writer(file).writerows((row["owner"], row["cost_usd"]) for row in rows if row["usage_date"] == day)


definitions = dg.Definitions(assets=[owner_statements])
