"""The forecast of one stream of cost, and the sum of several."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date
from decimal import Decimal
from functools import reduce
from operator import add

from billing_assets.analysis.forecast.allowances import Allowed, AllowedModel
from billing_assets.analysis.forecast.fees import Fee, ToCome, lumps_to_come, shape
from billing_assets.analysis.forecast.usage import UsageModel
from billing_assets.analysis.shares import Amounts, total_on
from billing_assets.core.days import ALL_DAYS, DAY, Window
from billing_assets.core.money import ZERO, sum_of_known

LOOK_BACK_DAYS = 62
MOST_MONTHS = 12


@dataclass(frozen=True)
class Costs:
    """One stream of cost by day."""

    usage: Mapping[date, Decimal]
    """Holds every delivered day, even one that cost nothing; a missing day is absent."""
    unfinished: Collection[date] = frozenset()
    fees: Sequence[Fee] = ()
    without_fees: Collection[date] = frozenset()
    """Days whose plan fees are unknown. They count as missing, though their usage is there to forecast from."""
    estimated: Mapping[date, Decimal] = field(default_factory=dict)
    """The part of all the above that is our estimate."""
    lifetime: Window = field(default=ALL_DAYS)
    partial: Collection[date] = frozenset()
    """Unfinished days that count as missing, since one of the source's exports lacks them, or events do."""
    allowed: Sequence[Allowed] = ()
    """The parts of `usage` that have allowances. Each is projected alone."""


@dataclass(frozen=True)
class Outlook:
    likely: Decimal
    low: Decimal
    high: Decimal
    daily_usage: Decimal = ZERO
    fees_to_come: Decimal = ZERO
    credits_to_come: Decimal = ZERO


@dataclass(frozen=True)
class Forecast:
    month_to_date: Decimal | None
    """None when no day of the month has been delivered."""
    estimated: Decimal
    linear: Decimal | None
    outlook: Outlook | None
    """None when there is no whole day to go by."""
    missing: frozenset[date]
    unfinished: frozenset[date]
    history_days: int


class Stream:
    """What one stream of cost is still expected to bring, as it looks on a day."""

    def __init__(self, costs: Costs, as_of: date, before: date = date.max) -> None:
        """With `before`, usage is expected to go back to what it was before that day."""
        self._costs, self._as_of = costs, as_of
        start = as_of - LOOK_BACK_DAYS * DAY
        self.delivered = delivered = sorted(day for day in costs.usage if start <= day <= as_of)
        self._reported = reported = [day for day in delivered if day not in costs.partial]
        self.whole = [day for day in reported if day not in costs.unfinished] or [d for d in reported if d < as_of]
        self._usage = {day: float(costs.usage[day]) for day in delivered}
        self._fees = [(fee, shape(fee, reported)) for fee in costs.fees]
        for fee, kind in self._fees:
            if kind == "varying":
                self._usage = {day: amount + float(fee.amounts.get(day, ZERO)) for day, amount in self._usage.items()}
        finished = dict.fromkeys([day for day in self.whole if day < before] or self.whole)

        def fitted(usage: Mapping[date, float]) -> UsageModel | None:
            partial = {day: usd for day, usd in usage.items() if day not in finished and day < before}
            is_used = finished and any(usage.values())
            return UsageModel({day: usage[day] for day in finished}, partial) if is_used else None

        rest, self._models = self._usage, list[UsageModel | AllowedModel]()
        for service in costs.allowed:
            if model := fitted(service.before_allowance(delivered)):
                self._models.append(AllowedModel(model, service, self.whole))
                rest = {day: round(usd - float(service.paid.get(day, ZERO)), 6) for day, usd in rest.items()}
        if model := fitted(rest):
            self._models.append(model)

    @property
    def daily(self) -> Decimal:
        is_running = self._models and self._as_of < self._costs.lifetime.end
        return money(sum(model.level for model in self._models)) if is_running else ZERO

    def unsettled(self, month: Window) -> list[date]:
        costs = self._costs
        days = month & costs.lifetime
        return [day for day in days if day > self._as_of or day not in costs.usage or day in costs.unfinished]

    def usage_by_day(self, month: Window) -> tuple[dict[date, float], ToCome]:
        """The usage that each day has yet to bring, and its sum."""
        if not self._models:
            return {}, ToCome()
        wanted, months_ahead = self.unsettled(month), months_between(self._as_of, month.start)
        projection = reduce(add, (model.project(wanted, months_ahead) for model in self._models))
        # An unfinished day ends at what is expected of it, or at what it has already reached.
        days = {
            day: max(amount - self._usage[day], 0) if day in self._usage else amount
            for day, amount in projection.days.items()
        }
        rest = sum(days.values())
        return days, ToCome(*map(money, (rest, max(rest - projection.below, min(rest, 0)), rest + projection.above)))

    def usage_to_come(self, month: Window) -> ToCome:
        return self.usage_by_day(month)[1]

    def fees_to_come(self, month: Window) -> ToCome:
        total = ToCome()
        if not self.whole:
            return total
        undelivered = [day for day in self.unsettled(month) if day not in self._usage or day in self._costs.partial]
        for fee, kind in self._fees:
            if kind == "steady":
                share = fee.amounts.get(self._reported[-1]) or fee.amounts.get(self.whole[-1], ZERO)
                if fee.is_spread and month.start > self._as_of:
                    share = share * len(Window.month_of(self.delivered[-1])) / len(month)
                unbooked = sum(day > self._as_of or day not in fee.amounts for day in undelivered)
                total += ToCome.exactly(share * unbooked)
            elif kind == "lumps":
                total += lumps_to_come(fee, self.delivered, month & self._costs.lifetime, self.whole[-1])
        return total

    def so_far(self, month: Window, amounts: Iterable[Amounts], due_through: date | None = None) -> Forecast:
        """The month up to the day, with no outlook. An undelivered day after `due_through` is not missing."""
        costs, as_of = self._costs, self._as_of
        days = month & costs.lifetime
        # A subscription's share can be booked on a day whose usage has not come.
        elapsed = list(days & Window(date.min, as_of + DAY))
        spent = sum((total_on(each, elapsed) for each in amounts), ZERO)
        count = sum(day in costs.usage for day in elapsed)
        unsettled = [day for day in self.unsettled(month) if day <= as_of]
        undelivered = (day for day in unsettled if day not in costs.usage or day in costs.partial)
        missing = frozenset(day for day in undelivered if day <= (due_through or as_of))
        return Forecast(
            month_to_date=spent if count or spent else None,
            estimated=total_on(costs.estimated, elapsed),
            linear=spent * len(days) / count if count else None,
            outlook=None,
            missing=missing | {day for day in elapsed if day in costs.without_fees},
            unfinished=frozenset(unsettled) - missing,
            history_days=len(self.whole),
        )


def forecast_month(costs: Costs, as_of: date, due_through: date | None = None) -> Forecast:
    """Forecast the month of `as_of` from the days up to it."""
    stream, month = Stream(costs, as_of), Window.month_of(as_of)
    found = stream.so_far(month, [costs.usage, *(fee.amounts for fee in costs.fees)], due_through)
    if not stream.whole:
        return found
    fees = stream.fees_to_come(month)
    likely, low, high = ToCome.exactly(found.month_to_date or ZERO) + stream.usage_to_come(month) + fees
    return replace(found, outlook=Outlook(likely, low, high, stream.daily, fees.likely))


def days_in_sight(as_of: date) -> Window:
    """The look-back, from the 1st of its first month: a month-long row for those days is dated then."""
    return Window.inclusive((as_of - LOOK_BACK_DAYS * DAY).replace(day=1), as_of)


def months_from(day: date, count: int) -> list[Window]:
    months = [Window.month_of(day)]
    while len(months) < count:
        months.append(Window.month_of(months[-1].end))
    return months


def months_between(earlier: date, later: date) -> int:
    return (later.year - earlier.year) * 12 + later.month - earlier.month


def money(amount: float) -> Decimal:
    return Decimal(f"{amount:.6f}")


def add_up(parts: Sequence[Forecast]) -> Forecast:
    """The sum of several forecasts. One without an outlook adds only what it has spent, and keeps its missing days."""
    known = [part.outlook or Outlook(*[part.month_to_date or ZERO] * 3) for part in parts]
    outlook = Outlook(*(sum((getattr(each, part.name) for each in known), ZERO) for part in fields(Outlook)))
    return Forecast(
        month_to_date=sum_of_known(part.month_to_date for part in parts),
        estimated=sum((part.estimated for part in parts), ZERO),
        linear=sum_of_known(part.linear for part in parts),
        outlook=outlook if any(part.outlook for part in parts) else None,
        missing=frozenset().union(*(part.missing for part in parts)),
        unfinished=frozenset().union(*(part.unfinished for part in parts)),
        history_days=max((part.history_days for part in parts), default=0),
    )
