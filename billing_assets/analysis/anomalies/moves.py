"""Cost that a dated rule moves to another env or service. It is the same cost, so it is no news."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from billing_assets.analysis.anomalies.series import Series
from billing_assets.config.attribution import Rule
from billing_assets.core.money import ZERO

_LEAST_MOVE = Decimal("0.1")


def with_moves(all_series: Sequence[Series], rules: Sequence[Rule]) -> list[Series]:
    """A series starts afresh where a rule's date changes its part of the vendor's cost. The others stay watched."""
    moves, renames = ({day for rule in rules if rule.decides(key) for day in rule.edges} for key in ("env", "service"))
    return [
        replace(
            series,
            restarts={*series.restarts, *(day for day in moves if _has_moved(series, all_series, day))},
            relabelled_on=moves | renames,
        )
        for series in all_series
    ]


def _has_moved(series: Series, all_series: Sequence[Series], edge: date) -> bool:
    """By its share of the vendor's day, which an unfinished day shows as well as a whole one."""

    def spent(each: Series, day: date) -> Decimal:
        return each.usage.get(day, ZERO) + sum(fee.get(day, ZERO) for fee in each.fees.values())

    totals = {day: sum(spent(e, day) for e in all_series if e.vendor == series.vendor) for day in series.usage}
    shares = {day: spent(series, day) / total for day, total in totals.items() if total}
    before, after = [day for day in shares if day < edge], [day for day in shares if day >= edge]
    if not before or not after:
        return False
    old, new = shares[max(before)], shares[min(after)]
    return abs(new - old) > _LEAST_MOVE * max(old, new)
