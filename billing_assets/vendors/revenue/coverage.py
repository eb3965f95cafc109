"""The days whose revenue is known. No export says so, and a day without invoices may be quiet or missing."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import pairwise

from billing_assets.core.days import DAY, Window, merged, months_after

_ENOUGH_DATES = 10
LONGEST_LULL_DAYS = 7
_LONG_WEEKEND = 3 * DAY


def known_days(
    dates: Sequence[date], spans: Iterable[Window], served: Window, end: date, idle: Sequence[Window] = ()
) -> list[Window]:
    """`dates` are those of the invoices, in order, and `spans` run from each export's first invoice to its last.

    `served` runs from the start of what the first invoices are for, to when the next renewal is due.
    Nothing is known from `end` on. `idle` run from each export's last invoice to when it was saved.
    """
    if not dates:
        return []
    gaps = [(later - earlier).days for earlier, later in pairwise(dates)]
    lulls = [gap for gap in gaps if gap <= LONGEST_LULL_DAYS]
    if len(dates) >= _ENOUGH_DATES and 2 * sum(lulls) > sum(gaps):
        # Where invoices come all through the month, a longer silence than usual is an export that stops.
        lull = max(lulls) * DAY
        around = [Window(dates[0] - lull + DAY, dates[0]), *(Window(day, day + lull) for day in dates)]
        around = merged([*around, *spans, Window(served.start, dates[0])])
        for silence in [Window(one.end, other.start) for one, other in pairwise([*around, Window(date.max, date.max)])]:
            # Daily invoices that end just as their file is saved were cut off, even if that happens every month.
            if lull > _LONG_WEEKEND or any(silence.start in each for each in idle):
                saved = max((each for each in idle if each.start <= silence.start), default=silence).end
                around += _with_none_due(silence, min(saved, silence.start), dates, end)
    else:
        around = [*map(Window.month_of, dates), *spans, Window(served.start, dates[0]), Window(dates[-1], served.end)]
    return merged(each & Window(date.min, end) for each in around)


def _with_none_due(silence: Window, since: date, dates: Sequence[date], end: date) -> Iterator[Window]:
    """As far as the month before was silent too, or the month after. Either will do, as merchants join and leave.

    `since` is earlier than the silence if the export before it was, since it may lack the renewals of its usual lull.
    """
    for months in (-1, 1):
        same_day = months_after(since, months)
        at = bisect_left(dates, same_day)
        # A month whose own invoices are missing shows nothing.
        if at and (same_day - dates[at - 1]).days <= 2 * LONGEST_LULL_DAYS:
            due = months_after(dates[at] if at < len(dates) else end, -months)
            is_put_off = silence.start < due and silence.end <= due + _LONG_WEEKEND
            yield silence if is_put_off else silence & Window(silence.start, due)
