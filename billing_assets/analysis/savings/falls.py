"""When a cost fell and stayed down, and when it came back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import median_high, median_low

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.savings.rates import Repriced
from billing_assets.analysis.savings.saving import WEEK, Daily, Days, last_weeks, weeks_of
from billing_assets.analysis.shares import total_on
from billing_assets.core.money import ZERO

WEEKS_BEFORE = 4

_FEWEST_BEFORE, _WEEKS_AFTER = 2 * WEEK, 2
# February alone takes a tenth off a day's share of a monthly fee.
LEAST_SHARE = Decimal("0.12")
_TIMES_THE_NOISE = 2
_STANDARD_ERRORS = 4
_BACK_WITHIN = Decimal("0.25")


@dataclass(frozen=True)
class Fall:
    before: Days
    after: Days
    """Its first weeks, which its size is taken from."""
    usual: Daily
    """What each day from then on would have cost without it."""
    saved: Daily
    """How much less each has cost."""
    lasted: Days
    came_back_on: date | None = None

    @property
    def began_on(self) -> date:
        return self.after[0]

    @cached_property
    def daily_usd(self) -> Decimal:
        return total_on(self.saved, self.after) / len(self.after)

    @property
    def total_usd(self) -> Decimal:
        """How much less than before the days that it lasted have cost."""
        # A later, deeper fall may be a move or a new name, so it must prove itself.
        drops = _mean_by_weekday(self.saved, self.after)
        return min(
            total_on(self.saved, self.lasted), sum((drops.get(day.weekday(), ZERO) for day in self.lasted), ZERO)
        )

    @property
    def left_daily_usd(self) -> Decimal:
        """What is left of its size in the better of its last two weeks. All of it, once it has come back."""
        if self.came_back_on:
            return self.daily_usd
        best = max(total_on(self.saved, week) for week in weeks_of(last_weeks(self.lasted, _WEEKS_AFTER)))
        return min(best / WEEK, self.daily_usd)

    def until_back(self) -> "Fall":
        """Without the days from which little of it was left."""
        back = _came_back(self.saved, self.lasted, self.daily_usd, _by_weekday(self.saved, self.after))
        return replace(self, lasted=[day for day in self.lasted if day < back], came_back_on=back) if back else self


def find_falls(cost: Daily, days: Days, least_monthly_usd: Decimal, repriced: Repriced | None = None) -> Iterator[Fall]:
    """In order. Each is measured against days since the one before, so that no dollar is in two."""
    repriced = repriced or (lambda day, _: cost.get(day, ZERO))
    weekly, least = weekly_from(cost, days), least_monthly_usd * WEEK / DAYS_A_MONTH
    floor, at = 0, _FEWEST_BEFORE
    while at < len(weekly):
        start = at - WEEK * min((at - floor) // WEEK, WEEKS_BEFORE)
        after, fall = weekly[at : at + _WEEKS_AFTER * WEEK : WEEK], None
        if _is_clearly_less(weekly[start:at:WEEK], after, least):
            at_new_rates = {day: repriced(day, days[at + WEEK - 1]) for day in days[start:at]}
            if _is_clearly_less(weekly_from(at_new_rates, days[start:at])[::WEEK], after, least):
                fall = _measure(cost, repriced, days[floor:], at - floor, least)
        if fall:
            yield fall
            floor = days.index(fall.came_back_on or fall.began_on)
            at = floor + _FEWEST_BEFORE
        else:
            at += 1


def weekly_from(cost: Daily, days: Days) -> list[Decimal]:
    """The cost of the seven days that start on each day, for as long as there are seven."""
    running = [ZERO, *accumulate(cost.get(day, ZERO) for day in days)]
    return [later - earlier for earlier, later in zip(running, running[WEEK:], strict=False)]


def _is_clearly_less(before: list[Decimal], after: list[Decimal], least: Decimal) -> bool:
    """The lower median makes the end of a spike no fall."""
    if max(after) > (1 - LEAST_SHARE) * max(before):  # Most days end here, which spares a sort.
        return False
    usual = median_low(before)
    noise = usual - min(before)
    return usual - max(after) >= max(least, LEAST_SHARE * usual, _TIMES_THE_NOISE * noise) and usual > 0


def _measure(cost: Daily, repriced: Repriced, days: Days, near: int, least: Decimal) -> Fall | None:
    """Days are held against the same weekday, since gaps can leave a run of seven with several Sundays."""
    earlier = last_weeks(days[:near], WEEKS_BEFORE)
    alike = {weekday: [day for day in earlier if day.weekday() == weekday] for weekday in range(WEEK)}
    usual = {day: median_low(repriced(each, day) for each in alike[day.weekday()] or [day]) for day in days[near:]}
    saved = {day: usd - cost.get(day, ZERO) for day, usd in usual.items()}
    largest = max(saved[day] for day in days[near : near + WEEK])
    at = next((at for at in range(near, near + WEEK) if 2 * saved[days[at]] >= largest), len(days))
    weeks = weeks_of(days[at:])[:_WEEKS_AFTER]
    if not weeks or min(total_on(saved, week) for week in weeks) < least:
        return None
    fall = Fall(last_weeks(days[:at], WEEKS_BEFORE), days[at : at + WEEK * len(weeks)], usual, saved, days[at:])
    if fall.daily_usd < _STANDARD_ERRORS * _standard_error(cost, fall.before, fall.after):
        return None
    return fall.until_back()


def _standard_error(cost: Daily, before: Days, after: Days) -> Decimal:
    """Of the difference in daily cost. The median change from week to week is about one day's standard deviation."""
    weekdays = (amounts for days in (before, after) for amounts in _weekdays(cost, days).values())
    changes = [abs(later - earlier) for amounts in weekdays for earlier, later in pairwise(amounts)]
    return median_high(changes) * (Decimal(1) / len(before) + Decimal(1) / len(after)).sqrt()


def _came_back(saved: Daily, days: Days, pace: Decimal, drops: Mapping[int, Decimal]) -> date | None:
    """The first day from which little was saved for two weeks, or for a week or more up to the last day."""
    is_back = [week < _BACK_WITHIN * pace * WEEK for week in weekly_from(saved, days)]
    for at in range(1, len(is_back)):
        if all(is_back[at : at + WEEK + 1]):
            telling = (day for day in days[at:] if 2 * drops.get(day.weekday(), ZERO) >= pace)
            return next((day for day in telling if 2 * saved[day] < drops[day.weekday()]), days[at])
    return None


def _by_weekday(daily: Daily, days: Days) -> dict[int, Decimal]:
    return {weekday: median_low(amounts) for weekday, amounts in _weekdays(daily, days).items()}


def _mean_by_weekday(daily: Daily, days: Days) -> dict[int, Decimal]:
    return {weekday: sum(amounts, ZERO) / len(amounts) for weekday, amounts in _weekdays(daily, days).items()}


def _weekdays(daily: Daily, days: Days) -> dict[int, list[Decimal]]:
    amounts: dict[int, list[Decimal]] = {}
    for day in days:
        amounts.setdefault(day.weekday(), []).append(daily.get(day, ZERO))
    return amounts
