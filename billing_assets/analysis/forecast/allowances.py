"""Usage with a discount that turns with the month. It is projected before that, which is then taken off."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from statistics import median

from billing_assets.analysis.forecast.usage import Projection, UsageModel
from billing_assets.analysis.shares import Amounts
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

# Sustained use takes off 60% at most, so a larger share is free usage.
_FREE = Decimal("0.75")
_RECENT_DAYS = 5


@dataclass(frozen=True)
class Allowed:
    """One service's usage by day."""

    paid: Amounts
    allowance: Amounts
    """As positive amounts."""

    def is_discount(self, days: Window) -> bool:
        """No bill shows whether free usage has a limit, or what it is now. So what it leaves is projected instead."""
        return all(
            usd <= _FREE * (usd + self.paid.get(day, ZERO))
            for day, usd in self.allowance.items()
            if usd and day in days
        )

    def times(self, shares: Amounts) -> "Allowed":
        both = (self.paid, self.allowance)
        return Allowed(*({day: usd * shares[day] for day, usd in each.items() if shares.get(day)} for each in both))

    def before_allowance(self, days: Sequence[date]) -> dict[date, float]:
        return {day: float(self.paid.get(day, ZERO) + self.allowance.get(day, ZERO)) for day in days}


class AllowedModel:
    def __init__(self, usage: UsageModel, service: Allowed, whole: Sequence[date]) -> None:
        """`usage` is the service's before allowances. `whole` has the finished days, in order."""
        self._usage, self._first, self._month = usage, whole[0], Window.month_of(whole[-1])
        self._given = given = {day: float(service.allowance.get(day, ZERO)) for day in whole}
        self._shares = {day: given[day] / usd for day, usd in service.before_allowance(whole).items() if usd > 0}
        self._top = min(max(self._shares.values(), default=0.0), 1.0)

    @cached_property
    def level(self) -> float:
        """An average day of a whole month, after allowances."""
        days = list(Window.month_of(self._month.end))
        used = sum(self._usage.project(days).days.values())
        return self._usage.level * sum(self.project(days).days.values()) / used if used else 0.0

    def project(self, wanted: Sequence[date], months_ahead: int = 0) -> Projection:
        used = self._usage.project(wanted, months_ahead)
        paid, below, above = {}, 0.0, 0.0
        for day, usd in used.days.items():
            likely, *_ = readings = [usd * (1 - share) for share in self._discounts(day, usd)]
            paid[day], below, above = likely, below + likely - min(readings), above + max(readings) - likely
        kept = sum(paid.values()) / total if (total := sum(used.days.values())) else 1.0
        return Projection(paid, below + used.below * kept, above + used.above * kept)

    def _discounts(self, day: date, usd: float) -> list[float]:
        """The share of a day's usage that a discount takes off: first the likely one, then the other readings."""
        ratio, least = self._lately
        found = []
        for then in self._alike(day):
            seen, corrected = self._shares[then], max(self._shares[then] * ratio, least)
            found += [seen, corrected] if then in self._month else [corrected, seen]
            if seen > 0 and usd > 0:  # The usage that has come or gone since may earn no discount.
                found.append(self._given[then] / usd)
        return [min(share, self._top) for share in found or [least]]

    @cached_property
    def _lately(self) -> tuple[float, float]:
        """The latest shares over those of the month before. If that had none, they are the least to expect."""
        days = [day for day in self._shares if day in self._month][-_RECENT_DAYS:]
        pairs = [(self._shares[day], self._shares[alike[0]]) for day in days if (alike := self._alike(day))]
        if not pairs:
            return 1.0, self._shares[days[-1]] if days else 0.0
        # A tier can begin a day sooner or later, so most of the days must agree.
        ratio = median(now / then if then else 1.0 for now, then in pairs)
        return ratio, median(0.0 if then else now for now, then in pairs)

    def _alike(self, day: date) -> list[date]:
        """The days seen that lie as far through earlier months, latest first."""
        part, found = (day.day - 0.5) / len(Window.month_of(day)), []
        last = min(day.replace(day=1), self._month.end) - DAY
        while last >= self._first:
            found.append(last.replace(day=int(part * last.day) + 1))
            last = last.replace(day=1) - DAY
        return [each for each in found if each in self._shares]
