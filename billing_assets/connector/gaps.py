"""Reading a source's held deliveries and stopped exports."""

from billing_assets.connector.delivery import Gap
from billing_assets.core.days import Window
from billing_assets.core.errors import NothingBuiltError
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.loads import SOURCE_GAPS


def read_gaps(reader: Reader, source: str) -> list[Gap]:
    """BigQuery bills nothing for it."""
    try:
        rows = [row for row in reader.read_whole(SOURCE_GAPS) if row["source"] == source]
    except NothingBuiltError:
        return []  # an earlier release wrote the warehouse, and no run has added the table yet
    current = max((row["sequence"] for row in rows), default=0)
    gaps = {
        Gap(row["kind"], row["id"], row["cause"], row["vendor"], Window.inclusive(row["first_day"], row["last_day"]))
        for row in rows
        if row["sequence"] == current and row["kind"]
    }
    return sorted(gaps, key=lambda gap: (gap.days, gap.id))
