"""The month-end forecast of one stream of cost, and the sum of several."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from decimal import Decimal

from billing_assets.analysis.forecast.fees import Fee, ToCome, lumps_to_come, shape
from billing_assets.analysis.forecast.usage import project_usage
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

LOOK_BACK_DAYS = 62


@dataclass(frozen=True)
class Costs:
    """Net cost by day, from one source for one vendor."""

    usage: Mapping[date, Decimal]
    """With its credits. Holds every delivered day, even one that cost nothing; a missing day is absent."""
    unfinished: Collection[date] = frozenset()
    fees: Sequence[Fee] = ()
    without_fees: Collection[date] = frozenset()
    """Days whose plan fees are unknown. They count as missing, though their usage is there to forecast from."""
    one_offs: Mapping[date, Decimal] = field(default_factory=dict)
    estimated: Mapping[date, Decimal] = field(default_factory=dict)
    """The part of all the above that is our estimate."""
    lifetime: Window = field(default=Window(date.min, date.max))


@dataclass(frozen=True)
class Outlook:
    likely: Decimal
    low: Decimal
    high: Decimal
    daily_usage: Decimal = ZERO
    fees_to_come: Decimal = ZERO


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


def forecast_month(costs: Costs, as_of: date, due_through: date | None = None) -> Forecast:
    """Forecast the month of `as_of` from the days up to it. An undelivered day after `due_through` is not missing."""
    month = Window.month_of(as_of) & costs.lifetime
    start = Window.ending(as_of, LOOK_BACK_DAYS + 1).start
    delivered = sorted(day for day in costs.usage if start <= day <= as_of)
    so_far = [day for day in delivered if day >= month.start]
    streams = [costs.usage, costs.one_offs, *(fee.amounts for fee in costs.fees)]
    # A subscription's share can be booked on a day whose usage has not come.
    elapsed = list(month & Window(start, as_of + DAY))
    spent = sum((stream.get(day, ZERO) for stream in streams for day in elapsed), ZERO)
    unsettled = [day for day in month if day > as_of or day not in costs.usage or day in costs.unfinished]
    missing = frozenset(day for day in unsettled if day <= (due_through or as_of) and day not in costs.usage)
    whole = [day for day in delivered if day not in costs.unfinished] or [day for day in delivered if day < as_of]
    return Forecast(
        month_to_date=spent if so_far or spent else None,
        estimated=sum((costs.estimated.get(day, ZERO) for day in elapsed), ZERO),
        linear=spent * len(month) / len(so_far) if so_far else None,
        outlook=_outlook(costs, spent, as_of, delivered, whole, unsettled) if whole else None,
        missing=missing | {day for day in elapsed if day in costs.without_fees},
        unfinished=frozenset(day for day in unsettled if day <= as_of) - missing,
        history_days=len(whole),
    )


def _outlook(
    costs: Costs, spent: Decimal, as_of: date, delivered: list[date], whole: list[date], unsettled: list[date]
) -> Outlook:
    usage = {day: float(costs.usage[day]) for day in delivered}
    undelivered = [day for day in unsettled if day not in usage]
    fees = []
    for fee in costs.fees:
        match shape(fee, delivered):
            case "varying":
                usage = {day: amount + float(fee.amounts.get(day, ZERO)) for day, amount in usage.items()}
            case "steady":
                share = fee.amounts.get(delivered[-1]) or fee.amounts.get(whole[-1], ZERO)
                unbooked = sum(day > as_of or day not in fee.amounts for day in undelivered)
                fees.append(ToCome(*[share * unbooked] * 3))
            case "lumps":
                fees.append(lumps_to_come(fee, delivered, Window.month_of(as_of) & costs.lifetime, whole[-1]))
    finished = {day: usage[day] for day in whole}
    partial = {day: amount for day, amount in usage.items() if day not in finished}
    projection = project_usage(finished, partial, unsettled)
    # An unfinished day ends at what is expected of it, or at what it has already reached.
    rest = sum(max(amount - usage[day], 0) if day in usage else amount for day, amount in projection.days.items())
    fees_to_come = sum((fee.likely for fee in fees), ZERO)
    return Outlook(
        likely=spent + _money(rest) + fees_to_come,
        low=spent + _money(max(rest - projection.below, min(rest, 0))) + sum(fee.low for fee in fees),
        high=spent + _money(rest + projection.above) + sum(fee.high for fee in fees),
        daily_usage=_money(projection.daily),
        fees_to_come=fees_to_come,
    )


def _money(amount: float) -> Decimal:
    return Decimal(f"{amount:.6f}")


def add_up(parts: Sequence[Forecast]) -> Forecast:
    """The sum of several forecasts. One without an outlook adds only what it has spent, and keeps its missing days."""
    known = [part.outlook or Outlook(*[part.month_to_date or ZERO] * 3) for part in parts]
    outlook = Outlook(*(sum((getattr(each, part.name) for each in known), ZERO) for part in fields(Outlook)))
    return Forecast(
        month_to_date=_sum_of_known([part.month_to_date for part in parts]),
        estimated=sum((part.estimated for part in parts), ZERO),
        linear=_sum_of_known([part.linear for part in parts]),
        outlook=outlook if any(part.outlook for part in parts) else None,
        missing=frozenset().union(*(part.missing for part in parts)),
        unfinished=frozenset().union(*(part.unfinished for part in parts)),
        history_days=max((part.history_days for part in parts), default=0),
    )


def _sum_of_known(amounts: Sequence[Decimal | None]) -> Decimal | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known, ZERO) if known else None
