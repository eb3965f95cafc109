"""One feed's charges, sorted into the kinds that are projected differently."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from billing_assets.analysis.forecast.bills import SheetBills
from billing_assets.analysis.forecast.month import Costs
from billing_assets.analysis.forecast.prepayments import Prepayment, running_prepayments
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.vendors.fixed_fees.fee import Fee as TypedFee
from billing_assets.warehouse.interface import Row

ALLOWANCE = "allowance_usd"
AMOUNTS = (*(each.column for each in Counting), "promotional_credit_usd", "one_time_usd", "multi_day_usd", ALLOWANCE)

# Going through an enum is slow, and this is done for every day of every service.
_MEASURES = tuple(Counting)

Series = dict[date, Decimal]


def _series() -> dict[Any, Series]:
    return defaultdict(lambda: defaultdict(Decimal))


@dataclass
class Charges:
    """Usage and fees are before promotional credits, and leave out prepayments."""

    vendor: str
    days: Costs
    """Which days are delivered, unfinished or in the feed's lifetime. Its amounts are all 0."""
    due_through: Callable[[date], date] = lambda as_of: as_of
    source: str = ""
    is_typed_in: bool = False
    typed_fees: Sequence[TypedFee] | None = None
    """The entries of `[[fixed_fees]]` in dollars, if these charges are all of theirs."""
    bills: SheetBills | None = None
    booked: dict[Counting, Series] = field(default_factory=_series)
    """Everything, as the marts have it."""
    estimated: dict[Counting, Series] = field(default_factory=_series)
    usage: dict[Counting, Series] = field(default_factory=_series)
    multi_day: dict[Counting, Series] = field(default_factory=_series)
    """The part of `usage` that covers several days."""
    usage_by_service: dict[str, Series] = field(default_factory=_series)
    multi_day_by_service: dict[str, Series] = field(default_factory=_series)
    allowances: dict[str, Series] = field(default_factory=_series)
    """What they took off each service's usage, as positive amounts."""
    fees: dict[tuple[Counting, str], Series] = field(default_factory=_series)
    tax: Series = field(default_factory=lambda: defaultdict(Decimal))
    multi_day_tax: set[date] = field(default_factory=set)
    credits: dict[str, Series] = field(default_factory=_series)
    """By service, as positive amounts."""
    nets_credits: bool = True
    """Credits come on the rows that they pay for. As rows of their own they can come later."""
    prepayments: Sequence[Prepayment] = ()

    def is_expected_in(self, as_of: date) -> bool:
        so_far = Window.month_through(as_of)
        return bool(self.days.lifetime & so_far) and (not self.bills or self.bills.matter_in(so_far))

    def add(self, rows: Iterable[Row]) -> "Charges":
        """Take in sums of `AMOUNTS`. Those with `prepaid_until` repeat a part of the others."""
        cells: dict[tuple[date, str, str], dict[str, Decimal]] = defaultdict(lambda: dict.fromkeys(AMOUNTS, ZERO))
        prepaid = []
        for row in rows:
            day, cell = row["usage_date"], cells[row["usage_date"], row["service"], row["charge_category"]]
            is_repeat = row["prepaid_until"]
            for name in AMOUNTS:
                cell[name] += -(row[name] or ZERO) if is_repeat else row[name] or ZERO
            if is_repeat:
                prepaid.append(row)
                continue
            for sums in (self.booked, self.estimated) if row["cost_basis"] == "estimated" else (self.booked,):
                for measure in _MEASURES:
                    sums[measure][day] += row[measure.column] or ZERO
        for (day, service, category), cell in cells.items():
            if any(cell.values()):
                self._sort(day, service, category, cell)
        self.prepayments = running_prepayments(prepaid)
        return self

    def _sort(self, day: date, service: str, category: str, cell: Mapping[str, Decimal]) -> None:
        if credit := -cell["promotional_credit_usd"]:
            self.credits[service][day] += credit
            self.nets_credits &= category != "credit"
        if category == "tax":
            self.tax[day] += cell["cost_usd"]
            self.multi_day_tax |= {day} if cell["multi_day_usd"] else set()
            return
        if cell[ALLOWANCE] and category == "usage":
            self.allowances[service][day] -= cell[ALLOWANCE]
        # A credit that is no grant's is a refund.
        comes_once = category == "adjustment" or (category == "credit" and cell["underlying_cost_usd"])
        for measure in _MEASURES:
            amount = cell[measure.column] + (credit if credit and is_net_of_credits(measure) else ZERO)
            if category == "fee":
                # A purchase that is amortized elsewhere is already 0 in that measure.
                once = cell["one_time_usd"] and min(cell["one_time_usd"] + credit, max(amount, ZERO))
                if amount != once:
                    self.fees[measure, service][day] += amount - once
            elif not comes_once and day in self.days.usage and amount:
                parts = [(self.usage, self.usage_by_service, amount)]
                if cell["multi_day_usd"] and cell["underlying_cost_usd"]:
                    part = amount * cell["multi_day_usd"] / cell["underlying_cost_usd"]
                    parts.append((self.multi_day, self.multi_day_by_service, part))
                for by_measure, by_service, usd in parts:
                    by_measure[measure][day] += usd
                    if measure is Counting.BILLED:
                        by_service[service][day] += usd


def is_net_of_credits(measure: Counting) -> bool:
    return measure in (Counting.BILLED, Counting.AMORTIZED)
