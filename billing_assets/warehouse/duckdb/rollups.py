"""Sums of the finest mart by week, month and quarter, published beside it so that a long period is quick to add up.

Each is made from published files and replaced with them, so the two cannot disagree. Weeks start on
the 1st, 8th, 15th, 22nd and 29th, which keeps every one inside its month.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from billing_assets.core import cost_model
from billing_assets.core.days import DAY, Window

DETAIL = cost_model.DETAIL.name
BY_WEEK, BY_MONTH, BY_QUARTER = "detail_by_week", "detail_by_month", "detail_by_quarter"
AMOUNTS = ("usage_amount", *cost_model.DETAIL.measures)

FIRST_OF_WEEK = "usage_date - cast((day(usage_date) - 1) % 7 as integer)"
_FIRST_DAY = {
    BY_WEEK: FIRST_OF_WEEK,
    BY_MONTH: "cast(date_trunc('month', usage_date) as date)",
    BY_QUARTER: "cast(date_trunc('quarter', usage_date) as date)",
}


def rollup_sql(rollup: str, finer: str) -> str:
    """The same columns as the mart, dated on the first day. Rows without a quantity stay apart from the others."""
    sums = ", ".join(f"sum({name}) as {name}" for name in AMOUNTS)
    dated = f"select * replace ({_FIRST_DAY[rollup]} as usage_date), usage_amount is null as is_unmeasured from {finer}"
    summed = f"select * exclude ({', '.join(AMOUNTS)}), {sums} from ({dated}) group by all"
    return f"select * exclude (is_unmeasured) from ({summed})"


def cover(periods: Iterable[Window]) -> dict[str, list[Window]]:
    """Every day of the periods once, in the longest span that its period holds whole."""
    spans: dict[str, list[Window]] = defaultdict(list)
    for period in periods:
        day = period.start
        while day < period.end:
            choices = {
                BY_QUARTER: quarter_of(day),
                BY_MONTH: Window.month_of(day),
                BY_WEEK: week_of(day),
                DETAIL: Window.inclusive(day, day),
            }
            table, span = next((table, span) for table, span in choices.items() if span & period == span)
            spans[table].append(span)
            day = span.end
    return spans


def quarter_of(day: date) -> Window:
    first = date(day.year, day.month - (day.month - 1) % 3, 1)
    return Window(first, (first + 92 * DAY).replace(day=1))


def week_of(day: date) -> Window:
    first = day - (day.day - 1) % 7 * DAY
    return Window(first, first + 7 * DAY) & Window.month_of(day)


MADE_FROM = {BY_WEEK: (DETAIL, week_of), BY_MONTH: (BY_WEEK, Window.month_of), BY_QUARTER: (BY_MONTH, quarter_of)}
"""Each rollup, after the one that it sums: that table, and the span that a day falls in."""
