"""The dollars of sources whose vendors state none. Only a build can price their rows."""

from collections import defaultdict
from datetime import date
from decimal import Decimal

from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.runs import DAILY_TOTALS
from billing_assets.warehouse.tables.schema import Table


def estimated_totals(reader: Reader, project: Project) -> dict[Table, dict[date, Decimal]]:
    """Each day's cost as last built, under the first raw table of each estimated type. BigQuery bills nothing."""
    tables = {source.name: source.raw_tables[0] for source in project.sources if source.is_estimated}
    rows = sorted(reader.read_whole(DAILY_TOTALS), key=lambda row: row["sequence"]) if tables else []
    latest = {(row["source"], row["vendor"], row["usage_date"]): row["cost_usd"] for row in rows}
    totals: dict[Table, dict[date, Decimal]] = defaultdict(dict)
    for (source, _, day), cost in latest.items():
        if cost is not None and (table := tables.get(source)):
            totals[table][day] = totals[table].get(day, ZERO) + cost
    return totals
