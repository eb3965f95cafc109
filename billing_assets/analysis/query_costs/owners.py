"""Whose cost a query's rise will be, before the bill shows it: that of BigQuery in the project where it runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from billing_assets.alerts.incidents.about import about_dimensions, mostly, rules_hash
from billing_assets.alerts.incidents.causes import is_bigquery
from billing_assets.alerts.incidents.incident import About, Incident
from billing_assets.analysis.query_costs.usage import Shape
from billing_assets.core.cost_model import DETAIL
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Row, Warehouse

_BILLED_DAYS = 14
_WITHOUT_A_BILL: About = (("vendor", "gcp"), ("service", "BigQuery"))


def with_owners(
    warehouse: Warehouse,
    project: Project,
    found: Sequence[Incident],
    recorded: Sequence[Incident],
    shapes: Mapping[str, Shape],
) -> list[Incident]:
    """The bill is read only when a query first rises, and when the rules have changed."""
    rules = rules_hash(project.settings)
    known = {each.key: each.about for each in recorded if each.rules_hash == rules}
    dimensions = about_dimensions(project.settings)
    bill = _bigquery_bill(warehouse, project, dimensions) if any(each.key not in known for each in found) else []
    return [
        replace(each, about=known.get(each.key) or _about(bill, shapes.get(each.subject), dimensions), rules_hash=rules)
        for each in found
    ]


def _bigquery_bill(warehouse: Warehouse, project: Project, dimensions: Sequence[str]) -> list[Row]:
    # An hourly run builds only the queries' models, so the mart may be absent, or lack a new dimension.
    if DETAIL.name not in warehouse.existing_tables():
        return []
    built = dict(warehouse.columns_of(DETAIL.name))
    keys = ", ".join(name for name in ("project", *dimensions) if name in built)
    rows = warehouse.query(
        f"select {keys}, sum(gross_cost_usd) as gross_cost_usd from {warehouse.table(DETAIL.name)} "
        f"where {within('usage_date', Window.ending(project.today, _BILLED_DAYS))} and vendor = 'gcp' group by {keys}"
    )
    return [row for row in rows if is_bigquery(row["vendor"], [row["vendor_service"] or ""])]


def _about(bill: Sequence[Row], shape: Shape | None, dimensions: Sequence[str]) -> About:
    costs: dict[str, dict[str, Decimal]] = {name: defaultdict(Decimal) for name in dimensions}
    for row in [row for row in bill if shape and row["project"] == shape.project] or bill:
        for name in dimensions:
            if row.get(name):
                costs[name][row[name]] += row["gross_cost_usd"]
    return mostly(costs) or _WITHOUT_A_BILL
