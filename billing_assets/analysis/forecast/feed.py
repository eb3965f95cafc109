"""One feed's forecast in any measure: usage first, then credits, fees, renewals and tax."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import cached_property

from billing_assets.analysis.credits.runway import Shares
from billing_assets.analysis.forecast.allowances import Allowed
from billing_assets.analysis.forecast.charges import Charges, is_net_of_credits
from billing_assets.analysis.forecast.credit_use import Grants, credit_use, paid_shares
from billing_assets.analysis.forecast.fees import Fee, ToCome
from billing_assets.analysis.forecast.month import (
    Costs,
    Forecast,
    Outlook,
    Stream,
    days_in_sight,
    money,
)
from billing_assets.analysis.forecast.month_long import DailyUsage, daily_usage
from billing_assets.analysis.forecast.prepayments import prepaid_to_come, typed_to_come
from billing_assets.analysis.forecast.tax import tax_rate
from billing_assets.analysis.shares import Amounts, total_on
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, stored

BILLED = Counting.BILLED
_WORTH_PROJECTING = Decimal("0.02")


class FeedForecast:
    def __init__(self, charges: Charges, as_of: date, grants: Grants, before: date) -> None:
        self._charges, self._as_of, self._before = charges, as_of, before
        self._seen = seen = days_in_sight(as_of)
        self._tax = tax_rate(charges, seen)
        self._streams: dict[Counting, Stream] = {}
        self._fitted: list[tuple[Costs, Stream]] = []
        self._usages: dict[Counting, DailyUsage] = {}
        self.credit_use = credit_use(charges, seen, grants)
        self._allowed = _with_allowances(charges, seen)
        self._paid_shares = paid_shares(self.credit_use, charges, seen) if self._allowed else {}
        credited = [each.times(self._paid_shares) for name, each in self._allowed.items() if self._is_credited(name)]
        self.credited = self._stream(self.credit_use.demand, [], credited)
        """The usage that credits pay for. It is projected apart, since a grant may cover only some services."""

    @property
    def has_history(self) -> bool:
        return not self._charges.is_typed_in and bool(self._uncredited(BILLED).whole)

    def credit_demand(self, month: Window) -> tuple[dict[date, float], ToCome]:
        """What credits have yet to pay of each day if they last, and its sum."""
        days, total = self.credited.usage_by_day(month)
        awaited = {day: usd for day, usd in self.credit_use.awaited.items() if day in month}
        days |= {day: days.get(day, 0.0) + float(usd) for day, usd in awaited.items()}
        return days, total + ToCome.exactly(total_on(awaited, awaited))

    @cached_property
    def all_usage(self) -> Stream:
        """For a vendor whose bills show no credits."""
        return self._stream(self._usage(Counting.UNDERLYING).days, [], list(self._allowed.values()))

    def forecast(self, measure: Counting, month: Window, cover: Shares, *, with_renewals: bool = True) -> Forecast:
        """`cover` is the share of the credited usage to come that credits will still pay."""
        charges, stream = self._charges, self._uncredited(measure)
        found = stream.so_far(month, [charges.booked[measure]], charges.due_through(self._as_of))
        if not stream.whole:
            return found
        if charges.bills:
            found = replace(found, history_days=len(stream.delivered))  # awaiting a bill shortens no history
        credited = self.credited.usage_to_come(month)
        credits = self._credits_to_come(month, cover)
        total, fees = self._before_tax(measure, month, credited, credits, with_renewals)
        if self._tax:
            counted = ToCome() if self._tax.is_before_credits else credits
            taxed, _ = self._before_tax(BILLED, month, credited, counted, with_renewals)
            booked = total_on(charges.tax, self._elapsed(month))
            if self._tax.is_before_credits:
                taxed += ToCome.exactly(self._credits_so_far(month))
            tax = self._tax.to_come(taxed + ToCome.exactly(-booked), booked)
            total, fees = total + tax, fees + tax
        likely, low, high = map(stored, total)
        daily = stream.daily
        if self._is_split(measure):
            daily += self.credited.daily * (1 - money(cover[0]) if is_net_of_credits(measure) else 1)
        outlook = Outlook(likely, min(low, likely), max(high, likely), daily, stored(fees.likely), credits.likely)
        return replace(found, outlook=outlook)

    def _credits_to_come(self, month: Window, cover: Shares) -> ToCome:
        """The range holds the other readings of the bills: that all that is lacking is late, and that no more comes."""
        use, (likely, low, high) = self.credit_use, self.credit_demand(month)[1]
        if use.uncovered_daily:
            spent = total_on(self._charges.booked[BILLED], self._elapsed(month)) - total_on(use.awaited, month)
            unpaid = spent + self._uncredited(BILLED).usage_to_come(month).low
            low += max(min(use.uncovered_daily * len(month), unpaid), ZERO)
        amounts = (likely, low, ZERO if use.is_in_doubt else high)
        return ToCome(*(-money(float(usd) * share) for usd, share in zip(amounts, cover, strict=True)))

    def _before_tax(
        self, measure: Counting, month: Window, credited: ToCome, credits: ToCome, with_renewals: bool
    ) -> tuple[ToCome, ToCome]:
        """The whole month but for the tax to come, and the fees to come within that."""
        charges, stream = self._charges, self._uncredited(measure)
        spent = total_on(charges.booked[measure], self._elapsed(month))
        usage = stream.usage_to_come(month) + (credited if self._is_split(measure) else ToCome())
        if self._as_of in month:
            # What month-long rows already hold for later days is not to come again.
            usage = self._usage(measure).less_booked(usage)
            credits = ToCome(*(min(usd + self.credit_use.ahead, ZERO) for usd in credits))
        fees = stream.fees_to_come(month) + ToCome.exactly(self._known_fees(measure, month, with_renewals))
        return ToCome.exactly(spent) + usage + fees + (credits if is_net_of_credits(measure) else ToCome()), fees

    def _known_fees(self, measure: Counting, month: Window, with_renewals: bool) -> Decimal:
        charges, stream = self._charges, self._uncredited(measure)
        if charges.bills:
            within = month & charges.days.lifetime
            return charges.bills.to_come(measure, within, self._as_of, charges.days.usage, with_renewals)
        if charges.typed_fees is not None:
            days = [day for day in stream.unsettled(month) if day > self._as_of or day not in charges.days.usage]
            return typed_to_come(charges.typed_fees, measure, month, days, self._as_of)
        prepayments = [each for each in charges.prepayments if with_renewals or len(each.days) <= 31]
        return prepaid_to_come(prepayments, measure, month & charges.days.lifetime, self._as_of, stream.whole[-1])

    def _elapsed(self, month: Window) -> Window:
        return month & self._seen

    def _credits_so_far(self, month: Window) -> Decimal:
        return sum((total_on(each, self._elapsed(month)) for each in self._charges.credits.values()), ZERO)

    def _usage(self, measure: Counting) -> DailyUsage:
        """Before credits."""
        if measure not in self._usages:
            charges = self._charges
            multi_day = charges.multi_day.get(measure, {})
            self._usages[measure] = daily_usage(charges.usage[measure], multi_day, charges.days, self._seen)
        return self._usages[measure]

    def _is_credited(self, service: str) -> bool:
        return bool(self.credit_use.demand) and service in self.credit_use.services

    def _is_split(self, measure: Counting) -> bool:
        """Whether credited usage is apart. Credits pay what allowances leave, which is no steady part of gross cost."""
        return measure is not Counting.GROSS or not self._allowed

    def _uncredited(self, measure: Counting) -> Stream:
        """All that credits do not pay for."""
        if measure not in self._streams:
            charges, demand = self._charges, self.credit_use.demand if self._is_split(measure) else {}
            usage = self._usage(measure).days
            fees = [Fee(each, charges.is_typed_in) for (of, _), each in charges.fees.items() if of is measure]
            fees = (
                [] if charges.bills or charges.typed_fees is not None else fees + [Fee(charges.tax)] * (not self._tax)
            )
            rest = {day: stored(usd - demand[day]) if day in demand else usd for day, usd in usage.items()}
            unpaid = {day: 1 - self._paid_shares.get(day, ZERO) for day in usage} if self._allowed else {}
            allowed = [each.times(unpaid) if self._is_credited(name) else each for name, each in self._allowed.items()]
            allowed = [] if measure is Counting.GROSS else allowed
            self._streams[measure] = self._stream(rest, fees, allowed, charges.estimated[measure])
        return self._streams[measure]

    def _stream(
        self, usage: Amounts, fees: list[Fee], allowed: Sequence[Allowed], estimated: Amounts | None = None
    ) -> Stream:
        costs = replace(self._charges.days, usage=usage, fees=fees, allowed=allowed, estimated=estimated or {})
        # For most feeds every measure is the same stream.
        stream = next((each for same, each in self._fitted if same == costs), None)
        self._fitted.append((costs, stream or Stream(costs, self._as_of, self._before)))
        return self._fitted[-1][1]


def _with_allowances(charges: Charges, seen: Window) -> dict[str, Allowed]:
    """The services whose discounts matter. A row for several days hides when its own came."""
    found = {}
    for name, allowance in charges.allowances.items():
        paid = charges.usage_by_service.get(name, {})
        is_daily = not total_on(charges.multi_day_by_service.get(name, {}), seen)
        if is_daily and total_on(allowance, seen) > _WORTH_PROJECTING * abs(total_on(paid, seen)):
            found[name] = Allowed(paid, allowance)
    return {name: each for name, each in found.items() if each.is_discount(seen)}
