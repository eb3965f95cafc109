"""Tax as a share of what is billed."""

from dataclasses import dataclass
from decimal import Decimal

from billing_assets.analysis.forecast.charges import Charges
from billing_assets.analysis.forecast.fees import Fee, ToCome, shape
from billing_assets.analysis.shares import total_on
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO

_HIGHEST_RATE, _ALIKE = Decimal("0.35"), Decimal("0.1")
_DAYS_TO_TRUST, _END_OF_MONTH = 5, 25


@dataclass(frozen=True)
class Tax:
    rate: Decimal
    is_before_credits: bool = False

    def to_come(self, taxed: ToCome, booked: Decimal) -> ToCome:
        """`taxed` is the whole month, so tax that is booked only once the month has ended is expected in full."""
        return ToCome(*(max(self.rate * amount - booked, ZERO) for amount in taxed))


def tax_rate(charges: Charges, seen: Window) -> Tax | None:
    """None if there is no tax, or it does not follow its own month's cost. It is then a fee like any other."""
    if not charges.tax:
        return None
    delivered = [day for day in seen if day in charges.days.usage]
    is_daily = shape(Fee(charges.tax), delivered) != "lumps"
    found: list[tuple[Tax | None, bool, int]] = []
    for part in seen.by_month():
        days = [day for day in part if charges.tax.get(day)]
        if days:
            # A row on the 1st has by now grown to hold later days too.
            period = part if is_daily else Window.month_of(part.start)
            follows = is_daily or all(day in charges.multi_day_tax or day.day >= _END_OF_MONTH for day in days)
            tax = _rate_in(charges, period) if follows or days == [part.start] else None
            found.append((tax, follows, sum(day in charges.days.usage for day in period)))
    if not found:
        return None
    (tax, follows, count), earlier = found[-1], found[-2][0] if len(found) > 1 else None
    if follows:
        return earlier if earlier and (count < _DAYS_TO_TRUST or not tax) else tax
    # A row for the 1st alone may be this month's tax so far, or all of last month's. Only the first keeps its rate.
    return tax if tax and (len(found) == 1 or (earlier and abs(tax.rate / earlier.rate - 1) <= _ALIKE)) else None


def _rate_in(charges: Charges, period: Window) -> Tax | None:
    tax = total_on(charges.tax, period)
    net = total_on(charges.booked[Counting.BILLED], period) - tax
    credits = sum(total_on(each, period) for each in charges.credits.values())
    for base, is_before_credits in ((net, False), (net + credits, True)):
        if 0 < tax <= _HIGHEST_RATE * base:
            return Tax(tax / base, is_before_credits)
    return None
