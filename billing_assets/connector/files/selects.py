"""Queries that turn a scan's cells into typed columns."""

from collections.abc import Callable, Mapping, Sequence

from billing_assets.connector.files.columns import Column, identifier
from billing_assets.connector.files.scans import Scan
from billing_assets.connector.files.values import SQL_TYPES, from_text, from_typed, tidied, without_placeholder


def typed_rows(scan: Scan, columns: Mapping[str, Column], also: Sequence[str] = ()) -> str:
    if not scan.is_text:
        return f"select {', '.join([_typed(scan, columns, lambda cell: cell), *also])} from {scan.sql} as scanned"
    # Cells are found and trimmed in steps of their own, or DuckDB would do it at each mention.
    cells: dict[str, str] = {}
    typed = _typed(scan, columns, lambda cell: cells.setdefault(cell, f"cell_{len(cells)}"))
    found = "".join(f", {cell} as found_{name}" for cell, name in cells.items())
    rows = _tidied(scan, f"select *{found} from {scan.sql} as scanned", cells)
    return f"select {', '.join([typed, *also])} from {rows}"


def daily_counts(scan: Scan, keys: Mapping[str, Column], moment: Column) -> str:
    """Tidying text takes as long as counting it, so keys are counted as spelled and tidied afterwards.

    Days on which that changed a key are merged again: what is stored must not depend on a file's spelling.
    """
    cells: dict[str, str] = {}
    typed = _typed(scan, keys, lambda cell: cells.setdefault(cell, f"key_{len(cells)}"))
    found = {f"found_{name}": cell for cell, name in cells.items()}
    positions = [scan.spelling.position] if scan.spelling.position else []
    rows = typed_rows(scan, {"moment": moment}, [*(f"{cell} as {name}" for name, cell in found.items()), *positions])
    sums = ["count(*) as row_count", "min(moment) as first_at", "max(moment) as last_at"]
    sums += [f"min({name}) as {name}" for name in positions]
    counts = f"select cast(moment as date) as usage_date, {', '.join([*found, *sums])} from ({rows}) group by all"
    respelled = " or ".join(
        f"cast(found_{name} as varchar) is distinct from {without_placeholder(f'cast({name} as varchar)')}"
        for name in cells.values()
    )
    names = ", ".join(["usage_date", *map(identifier, keys)])
    return f"""
        with tidy as materialized (
            select usage_date, {typed}, row_count, first_at, last_at, {respelled} as is_respelled
            from {_tidied(scan, counts, cells)}
        ),
        to_merge as (select distinct usage_date from tidy where is_respelled)
        select {names}, row_count, first_at, last_at from tidy anti join to_merge using (usage_date)
        union all
        select {names}, cast(sum(row_count) as bigint), min(first_at), max(last_at)
        from tidy semi join to_merge using (usage_date)
        group by all
    """


def _tidied(scan: Scan, rows: str, cells: Mapping[str, str]) -> str:
    tidy = tidied if scan.is_text else str
    bare = "".join(f", {tidy(f'found_{name}')} as {name}" for name in cells.values())
    return f"(select *{bare} from ({rows})) as scanned"


def _typed(scan: Scan, columns: Mapping[str, Column], name_of: Callable[[str], str]) -> str:
    selected, bare = [], str if scan.is_text else without_placeholder  # text is tidied already
    for alias, column in columns.items():
        values = [
            from_text(column.kind, bare(name_of(cell.sql)), name, scan.spelling)
            if cell.type_id == "varchar"
            else from_typed(column.kind, name_of(cell.sql), cell.type_id, name, scan.spelling, cell.narrowed)
            for name in column.names
            if (cell := scan.find(name))
        ]
        if column.required and not column.may_be_empty:
            values.append(scan.spelling.refuse("has no value, and every row needs one.", column.name))
        value = f"coalesce({', '.join(values)})" if len(values) > 1 else "".join(values) or "null"
        selected.append(f"cast({value} as {SQL_TYPES[column.kind]}) as {identifier(alias)}")
    return ", ".join(selected)
