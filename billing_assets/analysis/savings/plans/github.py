"""Paid GitHub seats that nobody holds."""

from collections.abc import Sequence

from billing_assets.analysis.savings.plans.rows import by_day, fell
from billing_assets.analysis.savings.saving import Candidate, Days, Saving, part
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.warehouse.interface import Row

UNFILLED = "unfilled seats"
"""The `resource_id` that staging gives them."""


def github_seats(source: str, rows: Sequence[Row]) -> Candidate:
    """Seats are read on each run, so today's are already certain."""
    unfilled = [row for row in rows if row["is_unfilled"]]
    paid, empty, empty_usd = by_day(rows, "quantity"), by_day(unfilled, "quantity"), by_day(unfilled)

    def advise(days: Days) -> Saving | None:
        if not empty.get(today := days[-1]):
            return None
        since = today
        while empty.get(since - DAY, ZERO) >= empty[today]:
            since -= DAY
        monthly_usd = round(empty_usd[today] * len(Window.month_of(today)), 2)
        return Saving(
            "remove unfilled seats",
            monthly_usd,
            f"Nobody holds {empty[today]:,.0f} of the {paid[today]:,.0f} paid seats, as seen since {since}.",
            f"A seat costs {dollars(monthly_usd / empty[today])} a month, and none is kept for someone about to join.",
            "Remove the seats in the organization's billing settings. On a yearly plan that takes effect at renewal.",
        )

    costs = {part(vendor="github", source=source, vendor_service="plan"): by_day(rows)}
    return Candidate(f"{source} seats", "github", costs, advise, fell(empty), days=sorted(paid))
