"""What the free units at the start of a cycle are worth. Cloudflare gives no price, so it is taken from paid days."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Context, Decimal
from functools import cached_property
from itertools import pairwise

from billing_assets.connector.api.cycles import cycle_of
from billing_assets.connector.delivery import Record, Stated
from billing_assets.core.money import ZERO
from billing_assets.vendors.cloudflare.usage import Row

_AGREEMENT = Decimal("0.01")
_PRICE_DIGITS = Context(prec=3)


@dataclass
class Meter:
    """One meter's rows in one cycle."""

    name: str
    rows: list[Row] = field(default_factory=list)

    @cached_property
    def first_paid(self) -> date:
        return min((row.day for row in self.rows if row.BilledCost > 0), default=date.max)

    @cached_property
    def unit_price(self) -> Decimal | None:
        """Two days in a row must agree on it, since some meters are billed in blocks."""
        days: dict[date, list[Row]] = defaultdict(list)
        for row in sorted(self.rows, key=lambda row: row.day):
            days[row.day].append(row)
        prices = [
            sum(row.BilledCost for row in rows) / used
            for rows in days.values()
            if (used := sum((row.ConsumedQuantity or ZERO for row in rows), ZERO))
        ]
        steady = (later for earlier, later in pairwise(prices) if abs(later - earlier) < _AGREEMENT * later)
        return next(map(_PRICE_DIGITS.plus, steady), None)

    def records(self, prices: Mapping[str, str]) -> Iterator[Record]:
        """A meter that has never cost anything has no price, and so no allowance."""
        price = self.unit_price or Decimal(prices.get(self.name, 0))
        for row in self.rows:
            worth = round((row.ConsumedQuantity or ZERO) * price, 6)
            is_covered = row.day <= self.first_paid and 0 <= row.BilledCost < (1 - _AGREEMENT) * worth
            added = {"allowance": row.BilledCost - worth} if is_covered else {}
            yield Record(row.day, row.payload(**added), Stated(row.BillingCurrency, row.BilledCost))


def meters_of(rows: Iterable[Row], anchor: int) -> list[Meter]:
    """`anchor` is for rows that do not name their cycle."""
    found: dict[tuple[date, str], Meter] = {}
    for row in rows:
        start = row.BillingPeriodStart.date() if row.BillingPeriodStart else cycle_of(row.day, anchor).start
        name = row.ServiceName or ""
        found.setdefault((start, name), Meter(name)).rows.append(row)
    return list(found.values())


def unit_prices(meters: Sequence[Meter], known: Mapping[str, str]) -> dict[str, str]:
    """For cycles that show none yet. One that is `known` stays, so that each run values a stored day alike."""
    return {each.name: str(each.unit_price) for each in meters if each.unit_price} | dict(known)
