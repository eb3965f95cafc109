"""Scoring forecasts of later months, on the only real series that are long enough."""

from collections import defaultdict
from statistics import fmean, median

from benchmarks.scoring.demand import demand
from billing_assets.analysis.forecast.month import LOOK_BACK_DAYS, MOST_MONTHS, Costs, Stream, months_from
from billing_assets.analysis.shares import total_on

AS_OF_DAYS, SHOWN_MONTHS = (2, 12, 22), (1, 2, 3, 6, 12)


def later_months() -> list[tuple[object, ...]]:
    """A row for each shown month, where 1 is the forecast's own. Empty without the reference data."""
    trials = defaultdict(list)
    for usage in demand().values():
        for as_of in (day for day in sorted(usage)[LOOK_BACK_DAYS + 1 :] if day.day in AS_OF_DAYS):
            stream = Stream(Costs(usage), as_of)
            for number, month in enumerate(months_from(as_of, MOST_MONTHS), 1):
                if number in SHOWN_MONTHS and month.last in usage:
                    outcome, rest = total_on(usage, month), total_on(usage, (day for day in month if day > as_of))
                    likely, low, high = stream.usage_to_come(month)
                    trials[number].append((abs(likely - rest) / outcome, low <= rest <= high, (high - low) / outcome))
    rows = []
    for number, found in trials.items():
        errors, held, widths = zip(*found, strict=True)
        rows.append((number, len(found), *(f"{share:.0%}" for share in (median(errors), fmean(held), median(widths)))))
    return rows
