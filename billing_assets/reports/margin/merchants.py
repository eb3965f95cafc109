"""Margin by month and merchant. There can be very many, so people see the ends of the list, and JSON and CSV all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, overload

import pyarrow as pa

from billing_assets.core.days import Window
from billing_assets.reports.margin.months import Month, share_of
from billing_assets.reports.margin.standing import (
    EARNS,
    IS_MERCHANT,
    LOSES,
    MART,
    NO_COST,
    NO_REVENUE,
    PARTLY_INVOICED,
    STANDING,
)
from billing_assets.reports.report import Column, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_USUAL, _MOST = 10, 25
"""How many merchants a month's table has, and how many if more than that lose money."""
_RANKED = 25
"""How many merchants at each end of a month's list are drawn."""

COLUMNS = (
    Column("month", "Month"),
    Column("as_of_date", "As of", in_table=False, type=date),
    Column("merchant_id", "Merchant", description="With `unallocated` and `overhead`, costs sum to the bill."),
    Column("revenue_usd", "Revenue", "money", blank="unknown"),
    Column("underlying_cost_usd", "Cost of serving", "money", blank="unknown"),
    Column("estimated_underlying_usd", "Of which estimated", "money", in_table=False, nullable=True),
    Column("margin_usd", "Gross margin", "money", blank="unknown"),
    Column("margin_share", "Of revenue", "share", nullable=True),
    Column("standing", "Standing"),
    Column("days_counted", "Days counted", "number", in_table=False),
    Column("status", "Status", in_table=False, description="The month's: complete, unfinished or incomplete."),
)
RANKED_COLUMNS = (Column("rank", "Rank", "number", description="Among those with a margin, from the lowest."), *COLUMNS)
_STORED = [column.key for column in COLUMNS if column.key not in ("as_of_date", "margin_share", "standing", "status")]


class _Rows(Sequence[Row]):
    """Made when they are asked for, which for a table in the terminal is never."""

    def __init__(self, table: pa.Table, months: Sequence[Month]) -> None:
        self._table, self._months = table, months

    def __len__(self) -> int:
        return int(self._table.num_rows)

    def __iter__(self) -> Iterator[Row]:
        months = {month.name: month for month in self._months}
        for row in self._table.to_pylist():
            month = months[row["month"]]
            row["as_of_date"], row["status"] = month.as_of_date, month.status
            row["margin_share"] = share_of(row["margin_usd"], row["revenue_usd"])
            yield row

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row]: ...
    def __getitem__(self, index: int | slice) -> Any:
        places = range(len(self))[index]
        if isinstance(places, int):
            return next(iter(_Rows(self._table.slice(places, 1), self._months)))
        if places.step == 1:
            return list(_Rows(self._table.slice(places.start, len(places)), self._months))
        return [self[place] for place in places]


def merchant_sections(
    reader: Reader, months: Sequence[Month], limit: int | None = None
) -> tuple[Section, Section, Section, Section]:
    """Every merchant, the lowest margins, the largest of those that lack one side, and both ends of the list."""
    tables = {month.name: _read(reader, month) for month in months}

    lowest: list[Row] = []
    unmatched: list[Row] = []
    ranked: list[Row] = []
    for month in months:
        with_margin, no_revenue, no_cost = (_Rows(part, months) for part in _by_standing(tables[month.name], month))
        lowest += with_margin[: min(max(month.count(LOSES), _USUAL), _MOST)]
        unmatched += [*no_revenue[:_USUAL], *no_cost[:_USUAL]]
        for start in (0, max(len(with_margin) - _RANKED, _RANKED)):
            ranked += [
                {"rank": rank, **row} for rank, row in enumerate(with_margin[start : start + _RANKED], start + 1)
            ]
    rows = _Rows(pa.concat_tables(table[:limit] for table in tables.values()), months) if months else ()
    shown = Section(
        "lowest", "Lowest margins (--format csv has every merchant)", COLUMNS, lowest, "No merchant has a margin."
    )
    title = f"Cost and no revenue, or the reverse (the largest {_USUAL} of each)"
    return (
        Section("merchants", "Margin by merchant", COLUMNS, rows, in_table=False),
        shown,
        replace(shown, key="unmatched", title=title, rows=unmatched, empty="None."),
        Section("ranked", "Lowest and highest margins", RANKED_COLUMNS, ranked, shown.empty, in_table=False),
    )


def _by_standing(table: pa.Table, month: Month) -> Iterator[pa.Table]:
    """Those with a margin, with no revenue and with no cost, in `_read`'s order. A filter would import pandas."""
    start = 0
    for standings in ((LOSES, PARTLY_INVOICED, EARNS), (NO_REVENUE,), (NO_COST,)):
        length = sum(map(month.count, standings))
        yield table.slice(start, length)
        start += length


def _read(reader: Reader, month: Month) -> pa.Table:
    """Losers first. Those that lack one side follow, the largest first."""
    day = Window.ending(month.as_of_date, 1)
    return pa.Table.from_batches(
        reader.batches(f"""
            select {", ".join(_STORED)}, standing
            from (
                select {", ".join(_STORED)}, {STANDING} as standing from {reader.table(MART, day)}
                where {within("as_of_date", day)}
            ) as judged
            order by
                case
                    when standing = '{LOSES}' then 1 when standing in ('{PARTLY_INVOICED}', '{EARNS}') then 2
                    when standing = '{NO_REVENUE}' then 3 when standing = '{NO_COST}' then 4
                    when {IS_MERCHANT} then 5 else 6
                end,
                case
                    when standing = '{NO_COST}' then -revenue_usd else coalesce(margin_usd, -underlying_cost_usd, 0)
                end,
                merchant_id
        """)
    )
