"""The days whose revenue is known. No export says so, and a day without invoices may be quiet or missing."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise

from billing_assets.core.days import DAY, Window, merged

_ENOUGH_DATES = 10
LONGEST_LULL_DAYS = 7


def known_days(dates: Sequence[date], spans: Iterable[Window], served: Window, end: date) -> list[Window]:
    """`dates` are those of the invoices, in order, and `spans` run from each export's first invoice to its last.

    `served` runs from the start of what the first invoices are for, to when the next renewal is due.
    Nothing is known from `end` on.
    """
    if not dates:
        return []
    gaps = [(later - earlier).days for earlier, later in pairwise(dates)]
    lulls = [gap for gap in gaps if gap <= LONGEST_LULL_DAYS]
    if len(dates) >= _ENOUGH_DATES and 2 * sum(lulls) > sum(gaps):
        # Where invoices come all through the month, a longer silence than usual is an export that stops.
        lull = max(lulls) * DAY
        around = [Window(dates[0] - lull + DAY, dates[0]), *(Window(day, day + lull) for day in dates)]
        around.append(Window(served.start, dates[0]))
    else:
        around = [*map(Window.month_of, dates), Window(served.start, dates[0]), Window(dates[-1], served.end)]
    return merged(each & Window(date.min, end) for each in (*around, *spans))
