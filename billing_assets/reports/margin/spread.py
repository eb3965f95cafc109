"""How many merchants have which margin. It takes the same room however many there are."""

from collections.abc import Sequence
from itertools import pairwise

from billing_assets.core.days import Window
from billing_assets.reports.margin.months import Month
from billing_assets.reports.margin.standing import (
    EARNS,
    IS_MERCHANT,
    LOSES,
    MART,
    NO_COST,
    NO_REVENUE,
    PARTLY_INVOICED,
    STANDING,
    UNKNOWN,
)
from billing_assets.reports.report import Column, Section
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader

_BANDS = {high: f"{low}% to {high}%" for low, high in pairwise(range(0, 101, 20))}
_ORDER = (LOSES, *_BANDS.values(), NO_COST, PARTLY_INVOICED, NO_REVENUE, UNKNOWN)
_AMOUNTS = ("revenue_usd", "underlying_cost_usd", "margin_usd")
COLUMNS = (
    Column("month", "Month"),
    Column("band", "Margin", description="For merchants that earn, a range of margin over revenue. Else the standing."),
    Column("merchants", "Merchants", "number"),
    Column("revenue_usd", "Revenue", "money", blank="unknown"),
    Column("underlying_cost_usd", "Cost of serving", "money", blank="unknown"),
    Column("margin_usd", "Gross margin", "money", blank="unknown"),
)


def spread_section(reader: Reader, months: Sequence[Month]) -> Section:
    rows = []
    if months:
        last_days = [month.as_of_date for month in months]
        days = Window.spanning(last_days)
        *lower, (_, top) = _BANDS.items()
        bands = " ".join(f"when margin_usd * 100 < revenue_usd * {high} then '{name}'" for high, name in lower)
        rows = reader.query(f"""
            select
                month, case when standing != '{EARNS}' then standing {bands} else '{top}' end as band,
                count(*) as merchants, {", ".join(f"sum({name}) as {name}" for name in _AMOUNTS)}
            from (
                select month, {", ".join(_AMOUNTS)}, {STANDING} as standing from {reader.table(MART, days)}
                where {within("as_of_date", days)} and as_of_date in ({", ".join(map(day_literal, last_days))})
                    and {IS_MERCHANT}
            ) as judged
            group by 1, 2
        """)
    rows.sort(key=lambda row: (row["month"], -_ORDER.index(row["band"])), reverse=True)
    return Section("spread", "Merchants by margin", COLUMNS, rows, "No merchant is known.", in_table=False)
