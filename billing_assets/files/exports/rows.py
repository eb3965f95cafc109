"""The query that picks each slice's rows from its files, and the check that those files repeat nothing."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from billing_assets.errors import SourceError
from billing_assets.files.exports.layout import Layout
from billing_assets.files.exports.summary import Key
from billing_assets.files.reader import FileReader
from billing_assets.tables.schema import Table
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.layout import current_loads_sql

_PICKS = pa.schema(
    [("origin", pa.int32()), ("usage_date", pa.date32()), ("scope", pa.string()), ("first_id", pa.int64())]
)


def picked_rows(reader: FileReader, origins: Mapping[Key, Sequence[str]]) -> str:
    """`origins` holds the queries that each slice takes rows from."""
    numbers: dict[str, int] = {}
    picks = [
        {"origin": numbers.setdefault(sql, len(numbers)), "usage_date": day, "scope": scope}
        | {"first_id": _first_id(scope, position)}
        for (day, scope), queries in origins.items()
        for position, sql in enumerate(queries)
    ]
    table = reader.keep_batches(iter([pa.RecordBatch.from_pylist(picks, _PICKS)]), _PICKS)
    found = reader.union([f"select *, {number} as origin from ({sql})" for sql, number in numbers.items()])
    return (
        f"select found.*, picks.first_id + found.file_row as line_id "
        f"from ({found}) as found inner join {table} as picks using (origin, usage_date, scope)"
    )


def stored_rows_sql(warehouse: Reader, table: Table, source: str, columns: Iterable[str], on_days: str) -> str:
    """The committed rows. `columns` must hold `usage_date`, `scope` and `load_id`."""
    names, mine = ", ".join(columns), f"source = {warehouse.dialect.text(source)} and {on_days}"
    loads = current_loads_sql(warehouse, f"raw_table = '{table.short_name}' and {mine}")
    return (
        f"select {names} from (select {names} from {warehouse.table(table)} where {mine}) as stored "
        f"inner join (select usage_date, scope, load_id from ({loads}) as newest) as loads "
        "using (usage_date, scope, load_id)"
    )


def refuse_repeats(reader: FileReader, layout: Layout, origins: Mapping[Key, Sequence[str]]) -> None:
    """Rows that cost nothing are often alike, and cannot double a total."""
    shared = {key: queries for key, queries in origins.items() if len(queries) > 1}
    if not shared:
        return
    repeats = reader.query(f"""
        with hashed as not materialized (
            select {layout.row_hash} as row_hash, origin, file, usage_date
            from ({picked_rows(reader, shared)}) where cost != 0
        )
        select min(file) as one, max(file) as other, min(usage_date) as day from hashed
        where row_hash = (select min(row_hash) from (
            select row_hash from hashed group by 1 having min(origin) != max(origin)
        ))
    """)
    if (found := repeats[0])["one"]:
        raise SourceError(
            f"{found['one']} and {found['other']} repeat each other's rows, such as one of {found['day']}, so that "
            "cost would count twice. Remove the older file; its days keep their cost. If both really are parts of "
            "one export, set allow_repeated_rows = true."
        )


def _first_id(scope: str, position: int) -> int:
    """Each scope and part numbers its rows from a far-off point of its own, so ids are unique across a day."""
    return int.from_bytes(hashlib.sha256(f"{position} {scope}".encode()).digest()[:8]) >> 2
