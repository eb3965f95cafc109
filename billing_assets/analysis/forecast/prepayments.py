"""What prepayments and typed-in fees will bring, which is known rather than projected."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from billing_assets.analysis.forecast.fees import SLACK
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window, months_after
from billing_assets.core.money import ZERO
from billing_assets.vendors.fixed_fees.fee import Fee as TypedFee
from billing_assets.warehouse.interface import Row

_DAYS_A_MONTH = 365.25 / 12


@dataclass(frozen=True)
class Prepayment:
    service: str
    days: Window
    """Those that it buys. It was paid on the first."""
    renews: bool
    shares: dict[date, Decimal]
    """Underlying cost, on the days that were read."""

    def renewal(self, count: int) -> Window:
        """The days that the next renewal buys, or a later one."""
        months = round(len(self.days) / _DAYS_A_MONTH)
        is_in_months = abs(months_after(self.days.start, months) - self.days.end) <= DAY

        def due(n: int) -> date:
            return months_after(self.days.end, n * months) if is_in_months else self.days.end + n * len(self.days) * DAY

        return Window(due(count - 1), due(count))


def running_prepayments(rows: Iterable[Row]) -> list[Prepayment]:
    """From their share rows, which even one paid before `start_date` has."""
    shares: dict[tuple[str, Window, str | None], dict[date, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for row in rows:
        if row["paid_on"] and row["underlying_cost_usd"]:
            key = row["service"], Window(row["paid_on"], row["prepaid_until"]), row["charge_frequency"]
            shares[key][row["usage_date"]] += row["underlying_cost_usd"]
    return [
        # A month's fee is taken to come again unless its bill says otherwise.
        Prepayment(service, days, frequency == "Recurring" or (frequency is None and 28 <= len(days) <= 31), found)
        for (service, days, frequency), found in shares.items()
    ]


def prepaid_to_come(
    prepayments: Sequence[Prepayment], measure: Counting, month: Window, as_of: date, last_whole: date
) -> Decimal:
    """Renewals are billed on their day. Amortized, they and what is running cost a share each day."""
    total = ZERO
    known = [each for each in prepayments if each.days.start <= as_of]
    for each in known:
        seen = [day for day in each.shares if day <= as_of]
        # A share that stopped early now belongs to someone else, by a rule's dates.
        if not seen or max(seen) + SLACK < min(as_of, each.days.last):
            continue
        share = each.shares[max(seen)]
        if is_spread(measure):
            total += share * len(each.days & month & Window(max(seen) + DAY, date.max))
        is_renewed = any(
            other.service == each.service and abs(other.days.start - each.days.end) <= SLACK
            for other in known
            if other.days.end > each.days.end
        )
        if each.renews and not is_renewed and each.days.end + SLACK > last_whole:
            count, price = 1, round(share * len(each.days), 2)
            while (days := each.renewal(count)).start < month.end:
                total, count = total + _part_in(month, days, price, measure), count + 1
    return total


def in_dollars(fee: TypedFee, units_per_usd: Decimal) -> TypedFee:
    amount = (fee.monthly_usd or fee.amount or ZERO) / units_per_usd
    return fee.model_copy(update={"amount": amount, "monthly_usd": None, "currency": "USD"})


def typed_to_come(
    fees: Iterable[TypedFee], measure: Counting, month: Window, days: Sequence[date], as_of: date
) -> Decimal:
    """What these entries of `[[fixed_fees]]`, in dollars, will book on the days of a month that are not loaded."""
    total = ZERO
    for fee in fees:
        amount = fee.amount or ZERO
        if fee.every == "month":
            total += amount * sum(map(fee.applies_on, days)) / len(month)
            continue
        for record in fee.records(month):
            bought = Window(record.usage_date, record.prepaid_until or date.max)
            # Once it is paid, the build gives each day its share whether that day is loaded or not.
            is_paid = bought.start <= as_of and bought.start not in days
            unbooked = [day for day in days if day > as_of or not is_paid]
            total += sum(_part_in(Window.ending(day, 1), bought, amount, measure) for day in unbooked)
    return total


def is_spread(measure: Counting) -> bool:
    return measure in (Counting.AMORTIZED, Counting.UNDERLYING)


def _part_in(period: Window, bought: Window, price: Decimal, measure: Counting) -> Decimal:
    if is_spread(measure):
        return price * len(bought & period) / len(bought)
    return price if bought.start in period else ZERO
