"""What a sheet's bills will bring: the rest of those that it has, and each recurring one again at its last price."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import count, takewhile

from billing_assets.analysis.forecast.prepayments import is_spread
from billing_assets.connector.bills import Bill
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO
from billing_assets.warehouse.interface import Row


@dataclass(frozen=True)
class SheetBills:
    """One vendor's bills in one sheet."""

    bills: Sequence[Bill]
    units_per_usd: Callable[[str, date], Decimal | None]
    today: date
    shares: Mapping[str | None, Decimal]
    """The part of each service that is forecast. None stands for any other."""

    def matter_in(self, days: Window) -> bool:
        """Whether any bill costs something on these days or after them, or is expected again."""
        return any(
            bill.counts_through >= days.start or self._renews(bill, days.last) for bill in self._known(days.last)
        )

    def to_come(
        self, measure: Counting, month: Window, as_of: date, loaded: Container[date], with_renewals: bool
    ) -> Decimal:
        """Without renewals, only monthly bills are expected again."""
        total = ZERO
        for bill in self._known(as_of):
            if is_spread(measure) and bill.is_spread:
                # Once its first day is loaded, the build gives each day its share.
                days = len(bill.period & month & Window(as_of + DAY, date.max))
                total += self._usd(bill) * days / len(bill.period)
            elif bill.billed_on in month and (bill.billed_on > as_of or bill.billed_on not in loaded):
                total += self._usd(bill)
            if self._renews(bill, as_of) and (with_renewals or bill.every_months == 1):
                for each in takewhile(lambda each: each.counts_from < month.end, map(bill.renewal, count(1))):
                    bought = each.period if is_spread(measure) else Window.ending(each.billed_on, 1)
                    total += self._usd(each) * len(bought & month) / len(bought)
        return total

    def _known(self, as_of: date) -> Iterator[Bill]:
        """A past day's forecast goes without the bills that have come since."""
        return (bill for bill in self.bills if not as_of < bill.counts_from <= self.today)

    def _renews(self, bill: Bill, as_of: date) -> bool:
        if not bill.every_months or bill.closed_on == bill.counts_from:
            return False
        return not bill.closed_on or as_of < bill.closed_on <= self.today

    def _usd(self, bill: Bill) -> Decimal:
        """Only a bill from before `start_date` can lack a rate, and its next one will ask for it."""
        rate = self.units_per_usd(bill.currency, bill.billed_on)
        return bill.amount / rate * self.shares.get(bill.service, self.shares[None]) if rate else ZERO


def matched_shares(rows: Iterable[Row], flag: str) -> dict[str | None, Decimal]:
    """Only a rule can say whose a bill is, so one to come is shared as its service has been, or else its vendor."""
    sums: dict[str | None, tuple[Decimal, Decimal]] = {}
    for row in rows:
        if usd := abs(row["cost_usd"] or ZERO) + abs(row["underlying_cost_usd"] or ZERO):
            for key in (row["service"], None):
                part, whole = sums.get(key, (ZERO, ZERO))
                sums[key] = part + (usd if row[flag] else ZERO), whole + usd
    return {None: ZERO} | {key: part / whole for key, (part, whole) in sums.items()}
