"""How much of a fall in one cost turned up in another: work that moved, or cost that a rule renamed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import cache, partial
from itertools import pairwise, repeat
from statistics import median_low
from typing import NamedTuple

from billing_assets.analysis.completeness.days import list_days
from billing_assets.analysis.savings.saving import WEEK, Candidate, Daily, Days, Part, overlap, part
from billing_assets.analysis.savings.sources import Sources
from billing_assets.analysis.shares import added
from billing_assets.core.cost_model import DETAIL
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

WEEKS_AFTER = 3

# Within one of these, a new SKU or commitment that takes over from another is no rise.
_LINE = ("service_category", "vendor", "vendor_service", "project", "env")
_JUMP, _TIMES_THE_NOISE = Decimal("1.5"), 4
# A vendor that does less of such work than this share of a fall is not taken to have got it unseen.
_COULD_HAVE_TAKEN = Decimal("0.25")

Line = tuple[Part, tuple[str | None, ...], Daily]
"""What it is, its values of `_LINE`, and its cost."""
Neighbour = tuple[str, Daily]
"""A vendor, and one of its costs. With no vendor, it is known whenever the candidate's own cost is."""
Neighbours = Callable[[Candidate], Sequence[Neighbour]]


class Rise(NamedTuple):
    weekly_usd: Decimal
    cost: Daily
    before: Days
    after: Days
    """Both have only the days on which the cost is known."""


def neighbours_in(reader: Reader, window: Window) -> Neighbours:
    """The other costs in a candidate's service category, at any vendor, unless it knows better."""
    lines = cache(partial(_read, reader, window))

    def neighbours(candidate: Candidate) -> list[Neighbour]:
        if candidate.neighbours:
            return [("", cost) for cost in candidate.neighbours()]
        return _others(candidate, lines(_columns(candidate)))

    return neighbours


def _columns(candidate: Candidate) -> tuple[str, ...]:
    """Enough to tell the candidate's own cost from the rest."""
    named = {column for each in candidate.costs for column, _ in each}
    return tuple(name for name in DETAIL.dimensions if name in _LINE or name in named)


def _read(reader: Reader, window: Window, columns: Sequence[str]) -> list[Line]:
    keys = ", ".join(columns)
    rows = reader.query(
        f"""
        select {keys}, array_agg(usage_date order by usage_date) as days, array_agg(cost order by usage_date) as costs
        from (
            select {keys}, usage_date, sum(underlying_cost_usd - allowance_usd) as cost
            from {reader.table(DETAIL.name, window)}
            where {within("usage_date", window)} and charge_category in ('usage', 'fee')
            group by {keys}, usage_date
        ) as lines
        where cost is not null
        group by {keys}
        """
    )
    return [
        (
            part(**{name: row[name] for name in columns}),
            tuple(row[name] for name in _LINE),
            dict(zip(row["days"], row["costs"], strict=True)),
        )
        for row in rows
    ]


def _others(candidate: Candidate, lines: Iterable[Line]) -> list[Neighbour]:
    categories = set()
    groups: dict[tuple[str | None, ...], Daily] = {}
    for named, key, cost in lines:
        if any(overlap(each, named) for each in candidate.costs):
            categories.add(key[0])
        else:
            groups[key] = added([groups[key], cost]) if key in groups else cost
    return [(vendor or "", cost) for (category, vendor, *_), cost in groups.items() if category in categories]


def rises(
    neighbours: Sequence[Neighbour], sources: Sources, earlier: Days, later: Days, weekly_fall: Decimal
) -> tuple[dict[int, Rise], list[str]]:
    """The neighbours that rose, by number, each on its own days. And the gaps in which the work could be hidden."""
    vendors = {vendor for vendor, _ in neighbours}
    finished = {each: (sources.finished(each, earlier), sources.finished(each, later)) for each in vendors}
    risen, first_weeks = {}, later[: WEEKS_AFTER * WEEK]
    unseen: dict[str, Decimal] = defaultdict(Decimal)
    lacking: dict[str, set[date]] = defaultdict(set)
    for number, (vendor, cost) in enumerate(neighbours):
        before, after = finished[vendor]
        after = sources.in_sight(vendor, cost, after, later[0])
        if len(before) >= 2 * WEEK and len(after) >= WEEK:
            if usd := _weekly_rise(cost, before, after):
                risen[number] = Rise(usd, cost, before, after)
        else:
            around = (*sources.last_week(vendor, later[0]), *first_weeks, *after[:WEEK])
            unseen[vendor] += max(cost.get(day, ZERO) for day in around) * WEEK
            lacking[vendor] |= {*earlier, *first_weeks}.difference(before, after)
    large = (vendor for vendor, usd in sorted(unseen.items()) if usd >= _COULD_HAVE_TAKEN * weekly_fall)
    return risen, [f"{vendor} has no finished data for {list_days(lacking[vendor])}" for vendor in large]


def _weekly_rise(cost: Daily, earlier: Days, later: Days) -> Decimal:
    """What a cost gained a week at the start of the later days, if that is more than its usual growth and noise.

    One that is new or has jumped counts from its lowest week, since a replacement starts before what it replaces stops.
    """
    before, after = _weekly(cost, earlier), _weekly(cost, later[: WEEKS_AFTER * WEEK])
    level, lowest = median_low(after), min(before)
    if level > _JUMP * lowest:
        return max(level - lowest, ZERO)
    noise = sum(abs(second - first) for first, second in pairwise(before)) / (len(before) - 1)
    step = level - min(before[-2:])
    return step if step > _TIMES_THE_NOISE * noise and min(after) > max(before[:-1]) else ZERO


def _weekly(cost: Daily, days: Days) -> list[Decimal]:
    """Quicker than `total_on` for each week, which tells when every fall is held against every other cost."""
    amounts = list(map(cost.get, days, repeat(ZERO)))
    return [sum(amounts[at : at + WEEK], ZERO) for at in range(0, len(amounts) - WEEK + 1, WEEK)]
