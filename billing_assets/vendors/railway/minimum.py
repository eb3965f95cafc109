"""What staging needs to top a cycle's usage up to its minimum: the cycle, its terms, and usage from before our days."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from billing_assets.connector.api.cycles import Calendar, Term, boundary
from billing_assets.core.days import Window
from billing_assets.vendors.railway import queries

Quantities = Mapping[str, Decimal]
"""A day's usage, by measurement."""

_TRIAL = "TRIAL"


class Terms(BaseModel):
    """As last read. The fields are keys of the source's memo."""

    terms: tuple[Term, ...] = ()
    plan: str | None = None
    created_on: date = date.min

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.terms)

    def see_workspace(self, workspace: queries.Workspace) -> None:
        self.plan, self.created_on = workspace.plan, workspace.createdAt.date()

    def see_customer(self, customer: queries.Customer) -> None:
        start, end = boundary(customer.billingPeriod.start), boundary(customer.billingPeriod.end)
        # A short month pulls one end of the cycle back from its anchor.
        anchor = max(start.day, end.day) if end == Window.month_of(end).last else end.day
        commitment = customer.spendCommitment.minSpendAmountCents if customer.spendCommitment else None
        self.terms = self.calendar.seeing(end, anchor, _TRIAL if customer.isTrialing else self.plan, commitment).terms

    def closing(self, days: Window, cycle_day: int | None) -> list[Window]:
        """The cycles that end on one of the days. One that starts before the workspace did was never billed."""
        cycles = ((day, self.calendar.cycle(day, cycle_day)) for day in days)
        return [cycle for day, cycle in cycles if day == cycle.last and cycle.start >= self.created_on]

    def payload(self, cycle: Window) -> dict[str, Any]:
        term = self.calendar.term(cycle.last)
        commitment = {"commitment_cents": term.commitment_cents} if term.commitment_cents else {}
        return {"start": cycle.start, "plan": term.plan or self.plan} | commitment


def quantities(rows: Iterable[queries.Usage]) -> Quantities:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for row in rows:
        totals[row.measurement] += row.value
    return totals


def earlier_payloads(cycle: Window, earlier: Mapping[date, Quantities]) -> list[dict[str, Any]]:
    """An idle day gets a row too, since it is known."""
    payloads: list[dict[str, Any]] = []
    for day in earlier.keys() & set(cycle):
        measured = [{"earlier_day": day, "measurement": name, "value": value} for name, value in earlier[day].items()]
        payloads += measured or [{"earlier_day": day}]
    return payloads
