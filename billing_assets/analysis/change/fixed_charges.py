"""Charges that stayed the same and only seem to change, because months differ in length.

$95 a month is $3.17 a day in November and $3.06 in December. No vendor marks such charges, so they are known by their
amounts: the two sums stand in just the proportion of the parts of a month that they cover.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from operator import itemgetter

from billing_assets.analysis.change.comparable import Exclusion
from billing_assets.analysis.change.period_sums import COMPARED_MEASURES
from billing_assets.core.days import Window, months_after
from billing_assets.core.money import ZERO, stored
from billing_assets.warehouse.interface import Row

_ROUNDING = Decimal("0.0001")
# With so many cycles to try, a looser match would take a real change for one of them.
_EXACT = Decimal("0.000001")
_CYCLE_DAYS = range(2, 32)
# These follow the amount, or seat-days that cost the same would be more volume at a lower price.
_BEHIND = ("gross", "quantity", "allowance")
_JUDGED = ("usd", *COMPARED_MEASURES)
_SUMS = itemgetter(*(f"{side}_{name}" for name in (*_JUDGED, *_BEHIND) for side in ("before", "after")))
_CHARGE = itemgetter("source", "vendor", "service", "sku", "charge_category")

Days = tuple[date, ...]


def without_month_length(
    items: Iterable[Row], excluded: Sequence[Exclusion], baseline: Window, window: Window
) -> Iterator[Row]:
    """The items, with the earlier amounts of fixed charges restated for the later days."""
    charges: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for item in items:
        charges[_CHARGE(item)].append(item)
    for parts in charges.values():
        gaps = tuple((each.before, each.after) for each in excluded if each.covers(parts[0]))
        ratios = _ratios(baseline, window, gaps, is_fee=parts[0]["charge_category"] == "fee")
        # A charge can stay the same while its split among apps moves, and one app's can while another's grows.
        shared = _factors(parts, ratios)
        for part in parts:
            factors = shared or _factors([part], ratios)
            yield part | {f"before_{name}": stored(part[f"before_{name}"] * factor) for name, factor in factors.items()}


def _factors(parts: Sequence[Row], ratios: Sequence[tuple[Decimal, Decimal]]) -> dict[str, Decimal]:
    """For each sum of these items that is fixed, what brings its earlier amount level with the later."""
    sums = list(map(sum, zip(*map(_SUMS, parts), strict=True))) if len(parts) > 1 else _SUMS(parts[0])
    pairs = list(zip(sums[::2], sums[1::2], strict=True))
    # Most measures of a charge are equal, so each pair of sums is judged once.
    fixed = {
        (before, after)
        for before, after in set(pairs[: len(_JUDGED)])
        for ratio, margin in ratios
        if before and abs(before * ratio - after) <= abs(after) * margin
    }
    if not fixed:
        return {}
    return {
        name: after / before
        for name, (before, after) in zip((*_JUDGED, *_BEHIND), pairs, strict=True)
        if before and (pairs[0] if name in _BEHIND else (before, after)) in fixed
    }


@lru_cache(maxsize=256)
def _ratios(
    baseline: Window, window: Window, gaps: tuple[tuple[Days, Days], ...], *, is_fee: bool
) -> Sequence[tuple[Decimal, Decimal]]:
    """What a fixed charge's later sum can be as a multiple of its earlier one, each with its margin."""
    before = set(baseline).difference(*(days for days, _ in gaps))
    after = set(window).difference(*(days for _, days in gaps))
    if not before or not after:
        return []
    ratios = [(_months(after, 1) / _months(before, 1), _ROUNDING)]
    if is_fee:
        # A plan can renew on any day of the month, and a yearly one costs the same each day.
        ratios += [(_months(after, day) / _months(before, day), _EXACT) for day in _CYCLE_DAYS]
        ratios.append((Decimal(len(after)) / len(before), _EXACT))
    return ratios


def _months(days: Iterable[date], renews_on: int) -> Decimal:
    return sum((1 / Decimal(_cycle_length(day, renews_on)) for day in days), ZERO)


@lru_cache(maxsize=32768)
def _cycle_length(day: date, renews_on: int) -> int:
    january = date(day.year, 1, renews_on)
    previous, this, following = (months_after(january, day.month + step) for step in (-2, -1, 0))
    return (following - this if day >= this else this - previous).days
