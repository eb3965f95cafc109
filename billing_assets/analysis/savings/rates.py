"""What an earlier day's cost comes to at a later exchange rate, so that a change of rate is no saving."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal

from billing_assets.analysis.savings.saving import Candidate
from billing_assets.core.money import ZERO

Rates = Callable[[str, date], Decimal | None]
"""A currency's units per dollar on a day, as the settings give them."""

Repriced = Callable[[date, date], Decimal]
"""The cost of the first day at the rates of the second."""


def repriced(candidate: Candidate, rates: Rates) -> Repriced:
    """Never more than it was. A vendor may set its prices in either currency, so a saving must show in both."""
    foreign = [(origin.currency, daily) for origin, daily in candidate.origins.items() if origin.currency != "USD"]

    def cost_of(day: date, priced_on: date) -> Decimal:
        cost = candidate.daily.get(day, ZERO)
        for currency, daily in foreign:
            if (old := rates(currency, day)) and (new := rates(currency, priced_on)) and new > old:
                cost -= daily.get(day, ZERO) * (1 - old / new)
        return cost

    return cost_of
