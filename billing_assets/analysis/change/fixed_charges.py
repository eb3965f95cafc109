"""Charges that stayed the same and only seem to change, because months differ in length.

$95 a month is $3.17 a day in November and $3.06 in December. No vendor marks such charges, so they are known by their
amounts: the two sums stand in just the proportion of the parts of a month that they cover.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache

from billing_assets.analysis.change.comparable import Exclusion
from billing_assets.analysis.change.period_sums import COMPARED_MEASURES
from billing_assets.core.days import Window, months_after
from billing_assets.core.money import ZERO
from billing_assets.warehouse.interface import Row

_ROUNDING = Decimal("0.0001")
# With so many cycles to try, a looser match would take a real change for one of them.
_EXACT = Decimal("0.000001")
_CYCLE_DAYS = range(2, 32)

Days = tuple[date, ...]


def without_month_length(item: Row, excluded: Iterable[Exclusion], baseline: Window, window: Window) -> Row:
    """The item, with the earlier amount of a fixed charge restated for the later days. Any other is unchanged."""
    if not item["before_seen"] or not item["after_seen"]:
        return item
    gaps = tuple((each.before, each.after) for each in excluded if each.covers(item))
    ratios = _ratios(baseline, window, gaps, is_fee=item["charge_category"] == "fee")
    fixed = [name for name in ("usd", *COMPARED_MEASURES) if _is_fixed(item, name, ratios)]
    if "usd" in fixed:
        fixed += ["gross", "quantity"]
    return item | {f"before_{name}": item[f"after_{name}"] for name in fixed}


def _is_fixed(item: Row, name: str, ratios: Iterable[tuple[Decimal, Decimal]]) -> bool:
    before, after = item[f"before_{name}"], item[f"after_{name}"]
    return before != after and any(abs(before * ratio - after) <= abs(after) * margin for ratio, margin in ratios)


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
