"""Running a vendor's grants forward: when each ends, and how much of each month they pay."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from billing_assets.analysis.credits.ledger import Balance
from billing_assets.core.days import Window

HORIZON_YEARS = 5
_HALF_A_CENT = 0.005

Shares = tuple[float, float, float]
"""When use is as expected, at the low end of its range and at the high end."""
Demand = Callable[[Window], tuple[Mapping[date, float], Shares]]
"""For a month, what credits would pay on each day if they lasted, and the sum's range."""


@dataclass
class Course:
    """What becomes of the grants at one rate of use. All are keyed by a grant's name."""

    left: dict[str, float]
    runs_out_on: dict[str, date] = field(default_factory=dict)

    def draw(self, balances: Iterable[Balance], day: date, amount: float, as_of: date) -> float:
        """Returns what no grant could pay."""
        for each in balances:
            name = each.grant.name
            if amount > 0 and name not in self.runs_out_on and each.can_pay(day) and day >= each.known_from:
                taken = min(amount, self.left[name])
                self.left[name], amount = self.left[name] - taken, amount - taken
                if self.left[name] < _HALF_A_CENT:
                    self.runs_out_on[name] = max(day, as_of)
        return amount

    def is_over(self, balances: Iterable[Balance], day: date) -> bool:
        return all(b.used_up_on or b.grant.name in self.runs_out_on or b.grant.days.end <= day for b in balances)


@dataclass(frozen=True)
class Runway:
    likely: Course
    slow: Course
    fast: Course
    cover: Mapping[date, Shares]
    """By a month's first day, the share of the demand that is paid."""
    afterwards: Shares

    def cover_in(self, month: Window) -> Shares:
        return self.cover.get(month.start, self.afterwards)


def run_forward(
    balances: Sequence[Balance], as_of: date, demand: Demand, daily: float, *, has_unknown_grant: bool
) -> Runway:
    """Credits from an unknown grant are expected to go on, but for all we know they end today."""
    likely, slow, fast = courses = [Course({b.grant.name: float(b.remaining) for b in balances}) for _ in range(3)]
    afterwards = (1.0, 1.0, 0.0) if has_unknown_grant else (0.0, 0.0, 0.0)
    month = Window.month_of(as_of)
    # This month's missing days are in its demand. Of the days before the first load we cannot even say that much.
    missing = {day: shown for each in balances for day, shown in each.missing.items() if day < month.start}
    for day in sorted(missing):
        for course in (likely, fast):
            course.draw(balances, day, daily - float(missing[day]), as_of)
    for day in sorted({day for each in balances for day in each.unloaded if day < month.start}):
        fast.draw(balances, day, daily, as_of)
    cover = {}
    while month.start.year <= as_of.year + HORIZON_YEARS and not all(c.is_over(balances, month.start) for c in courses):
        days, sums = demand(month)
        shares = []
        for course, total, otherwise in zip(courses, sums, afterwards, strict=True):
            scale = total / sums[0] if sums[0] > 0 else 0.0
            unpaid = sum(course.draw(balances, day, usd * scale, as_of) for day, usd in sorted(days.items()))
            shares.append(1 - (1 - otherwise) * unpaid / total if total > 0 and scale else otherwise)
        cover[month.start] = (shares[0], shares[1], shares[2])
        month = Window.month_of(month.end)
    return Runway(likely, slow, fast, cover, afterwards)
