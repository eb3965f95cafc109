"""What both ends of a copy must agree on. Each engine adds up its own tables, exactly."""

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal

from billing_assets.warehouse.bigquery.byte_cap import under_byte_cap
from billing_assets.warehouse.dialect import Dialect, within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.partitions import stored_days
from billing_assets.warehouse.tables.loads import LOAD_LEDGER, STATED_TOTALS
from billing_assets.warehouse.tables.schema import Table

Totals = Mapping[date | None, Row]
"""For each day of a partitioned table. Any other table has one row, under None."""


def table_totals(reader: Reader, table: Table) -> Totals:
    aggregates = ", ".join(_aggregates(table, reader.dialect))
    if not (day := table.partition_by):
        return {None: reader.query(f"select {aggregates} from {reader.table(table)}")[0]}
    select = f"select {day} as day, {aggregates} from {reader.table(table)}"
    parts = under_byte_cap(
        stored_days(reader, table),
        lambda part: reader.query(f"{select} where {within(day, part)} group by 1"),
    )
    return {row["day"]: row for rows in parts for row in rows}


def _aggregates(table: Table, dialect: Dialect) -> Iterator[str]:
    yield "count(*) as row_count"
    for name, kind in table.columns.items():
        column = dialect.name(name)
        yield f"count({column}) as count_of_{name}"
        if kind in ("numeric", "int64"):  # ids are hashes, whose sum fits no integer
            yield f"sum(cast({column} as {dialect.type('numeric')})) as sum_of_{name}"
        elif kind == "string":
            yield f"sum(length({column})) as length_of_{name}"
        elif kind == "bool":
            yield f"count(case when {column} then 1 end) as true_in_{name}"
        else:
            yield f"min({column}) as min_of_{name}, max({column}) as max_of_{name}"


def row_count(totals: Totals) -> int:
    return sum(row["row_count"] for row in totals.values())


def difference(source: Totals, target: Totals) -> str | None:
    """The first total that is not the same, in words."""
    for day in sorted(source.keys() | target.keys(), key=str):
        wanted, found = (each.get(day, {"row_count": 0}) for each in (source, target))
        for name in wanted:
            if name != "day" and wanted[name] != found.get(name):
                return f"{name}{f' on {day}' if day else ''} is {found.get(name)}, and should be {wanted[name]}"
    return None


def stated_dollars(reader: Reader) -> dict[tuple[str, str], Decimal]:
    """What the current loads state, by source and month. It names only columns that every format has."""
    keys = "source, raw_table, usage_date, scope"
    rows = reader.query(
        f"""
        select
            source, substr(cast(usage_date as string), 1, 7) as month, sum(totals.cost_usd) as cost_usd
        from (
            select {keys}, load_id from {reader.table(LOAD_LEDGER)} where true
            qualify row_number() over (partition by {keys} order by sequence desc, load_id) = 1
        ) as loads
        inner join {reader.table(STATED_TOTALS)} as totals using ({keys}, load_id)
        group by 1, 2 order by 1, 2
        """
    )
    return {(row["source"], row["month"]): row["cost_usd"] for row in rows}
