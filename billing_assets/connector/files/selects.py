"""Queries that turn a scan's cells into typed columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from billing_assets.connector.files.columns import Column, identifier
from billing_assets.connector.files.credits import NOT_CREDITS, credits_from_records
from billing_assets.connector.files.queries import FILE_NUMBER, LOOKUP
from billing_assets.connector.files.scans import Cell, Scan
from billing_assets.connector.files.shortcuts import Shortcuts
from billing_assets.connector.files.values import (
    SQL_TYPES,
    from_text,
    from_typed,
    may_be_untidy,
    shortcut,
    tidied,
    without_placeholder,
)


def typed_rows(scan: Scan, columns: Mapping[str, Column], also: Sequence[str] = ()) -> str:
    if not scan.is_text:
        return f"select {', '.join([_typed(scan, columns, lambda cell: cell), *also])} from {scan.sql} as scanned"
    # Cells are found and trimmed in steps of their own, or DuckDB would do it at each mention.
    cells: dict[str, str] = {}
    typed = _typed(scan, columns, lambda cell: cells.setdefault(cell, f"cell_{len(cells)}"))
    found = "".join(f", {cell} as found_{name}" for cell, name in cells.items())
    rows = _tidied(scan, f"select *{found} from {scan.sql} as scanned", cells)
    return f"select {', '.join(filter(None, [typed, *also]))} from {rows}"


def typed_in_place(
    scan: Scan, columns: Mapping[str, Column], also: Sequence[str], shortcuts: Shortcuts, *, has_lookup: bool
) -> str:
    """As `typed_rows`, for a Parquet file that will be read more than once. `distinct_labels` is its lookup."""
    known, cells = _label_lists(scan, columns) if has_lookup else ({}, {})
    typed = [
        f"lookup.{identifier(alias)}" if alias in known else _typed_column(scan, alias, column, str, shortcuts)
        for alias, column in columns.items()
    ]
    rows = f"select {', '.join([*typed, *also])} from {scan.sql} as scanned"
    if not has_lookup:
        return rows
    return (
        f"{rows} left join (select *, file_index as lookup_file from {LOOKUP}) as lookup "
        f"on lookup.lookup_file = {FILE_NUMBER} and lookup.lookup_key = {_lookup_key(cells)}"
    )


def distinct_labels(scan: Scan, columns: Mapping[str, Column]) -> str | None:
    """A Parquet file's lists of labels, typed once each. Hashing a list takes a tenth as long as making it JSON."""
    lists, cells = _label_lists(scan, columns)
    if not lists:
        return None
    found = ", ".join(f"{cell} as {name}" for cell, name in cells.items())
    distinct = f"select distinct {found} from {scan.sql} as scanned"
    typed = _typed(scan, lists, cells.__getitem__)
    return f"select distinct {_lookup_key(cells.values())} as lookup_key, {typed} from ({distinct})"


def _lookup_key(cells: Iterable[str]) -> str:
    """Hashed together, lists run on into each other: a label would be the same in whichever of them it stood."""
    return f"hash({', '.join(f'hash({cell})' for cell in cells)})"


def _label_lists(scan: Scan, columns: Mapping[str, Column]) -> tuple[dict[str, Column], dict[str, str]]:
    """The columns that come only from lists of labels, and a name for each of those cells."""
    lists, names = {}, dict[str, str]()
    for alias, column in columns.items():
        cells = list(filter(None, map(scan.find, column.names))) if column.kind == "labels" else []
        if {cell.type_id for cell in cells} == {"list"} and not column.required:
            lists[alias] = column
            for cell in cells:
                names.setdefault(cell.sql, f"list_{len(names)}")
    return lists, names


def rows_to_copy(scan: Scan, columns: Mapping[str, Column], also: Sequence[str] = ()) -> str:
    """As `typed_rows`, with the columns that the scan has. `copied_cells` reads them, and tidies their plain text."""
    found = _found(scan, columns)
    plain = {alias: cell for alias, each in found.items() if (cell := _plain_text(scan, each))}
    as_found = [f"{cell.sql} as {identifier(alias)}" for alias, cell in plain.items()]
    return typed_rows(scan, {alias: each for alias, each in found.items() if alias not in plain}, [*as_found, *also])


def copied_cells(scan: Scan, columns: Mapping[str, Column], shortcuts: Shortcuts) -> str:
    cells, found = [], _found(scan, columns)
    for alias, column in columns.items():
        # What the file lacks stays a constant, which costs nothing to write, read or compute with.
        cell = f"scanned.{identifier(alias)}" if alias in found else f"cast(null as {SQL_TYPES[column.kind]})"
        if _plain_text(scan, column):
            cell = shortcuts.either(may_be_untidy(cell), cell, tidied(cell))
        cells.append(f"{cell} as {identifier(alias)}")
    return ", ".join(cells)


def _found(scan: Scan, columns: Mapping[str, Column]) -> Mapping[str, Column]:
    return {alias: each for alias, each in columns.items() if any(map(scan.find, each.names))} or columns


def _plain_text(scan: Scan, column: Column) -> Cell | None:
    """The one cell of a text file that the column is, if no value in it can be refused."""
    if not scan.is_text or column.kind != "string" or column.required:
        return None
    cells = [cell for name in column.names if (cell := scan.find(name))]
    return cells[0] if len(cells) == 1 else None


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
    return ", ".join(_typed_column(scan, alias, column, name_of) for alias, column in columns.items())


def _typed_column(
    scan: Scan, alias: str, column: Column, name_of: Callable[[str], str], shortcuts: Shortcuts | None = None
) -> str:
    kind, bare = column.kind, str if scan.is_text else without_placeholder  # text is tidied already

    def typed(name: str, cell: Cell) -> str:
        if (kind, cell.type_id) == ("credits", "list") and "amount" in cell.fields:
            records, fields = name_of(cell.sql), {name: each.sql for name, each in cell.fields.items()}
            refusal = scan.spelling.refuse(NOT_CREDITS, name, fields["amount"])
            return credits_from_records(records, fields, refusal, is_double=cell.fields["amount"].type_id == "double")
        if cell.type_id == "varchar":
            thorough = from_text(kind, bare(name_of(cell.sql)), name, scan.spelling)
        else:
            thorough = from_typed(kind, name_of(cell.sql), cell.type_id, name, scan.spelling, cell.narrowed)
        if shortcuts and (quick := shortcut(kind, cell.sql, cell.type_id)):
            return shortcuts.either(*quick, thorough)
        return thorough

    cells = {name: cell for name in column.names if (cell := scan.find(name))}
    values = [typed(name, cell) for name, cell in cells.items()]
    if column.required and not column.may_be_empty:
        values.append(scan.spelling.refuse("has no value, and every row needs one.", column.name))
    value = f"coalesce({', '.join(values)})" if len(values) > 1 else "".join(values) or "null"
    first = next(iter(cells.values()), None) if column.required else None
    if shortcuts and first and (quick := shortcut(kind, first.sql, first.type_id)):
        value = shortcuts.either(f"{quick[0]} or {first.sql} is null", quick[1], value)
    return f"cast({value} as {SQL_TYPES[kind]}) as {identifier(alias)}"
