"""Which days a partitioned table holds."""

from billing_assets.core.days import ALL_DAYS, Window
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.schema import Table


def stored_days(reader: Reader, table: Table) -> Window:
    """From its first to its last, for a wider read to be split by at the byte cap. This reads 8 bytes of each row."""
    day = str(table.partition_by)
    [found] = reader.query(
        f"select min({day}) as first_day, max({day}) as last_day from {reader.table(table)} "
        f"where {within(day, ALL_DAYS)}"  # BigQuery demands a filter
    )
    return Window.spanning(found.values()) if found["first_day"] else Window(ALL_DAYS.start, ALL_DAYS.start)
