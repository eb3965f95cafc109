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
    """What runs have read so far. The fields are keys of the source's memo."""

    terms: tuple[Term, ...] = ()
    plan: str | None = None
    created_on: date = date.min
    plans: dict[date, str] = {}
    """Each plan by the day on which it was first seen, for cycles whose billing was never read."""
    first: Term | None = None
    """Billing as first read. The calendar's own first term changes for as long as that cycle runs."""

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.terms)

    @property
    def known_from(self) -> date:
        """The first day whose minimum is known. Railway does not say when a commitment began."""
        if not self.terms:
            return date.max
        return self.terms[0].since if (self.first or self.terms[0]).commitment_cents else date.min

    def see_workspace(self, workspace: queries.Workspace, today: date) -> None:
        if not self.plans:
            self.plans = {date.min: self._plan_on(date.min) or workspace.plan}
        if workspace.plan != self.plans[max(self.plans)]:
            self.plans[today] = workspace.plan
        self.plan, self.created_on = workspace.plan, workspace.createdAt.date()

    def see_customer(self, customer: queries.Customer) -> None:
        start, end = boundary(customer.billingPeriod.start), boundary(customer.billingPeriod.end)
        # A short month pulls one end of the cycle back from its anchor.
        anchor = max(start.day, end.day) if end == Window.month_of(end).last else end.day
        commitment = customer.spendCommitment.minSpendAmountCents if customer.spendCommitment else None
        seen = self.calendar.seeing(end, anchor, _TRIAL if customer.isTrialing else self.plan, commitment).terms
        self.first, self.terms = self.first or (self.terms or seen)[0], seen

    def closing(self, days: Window, cycle_day: int | None) -> list[Window]:
        """The cycles that end on one of the days. One that starts before the workspace did was never billed."""
        cycles = ((day, self.calendar.cycle(day, cycle_day)) for day in days)
        return [cycle for day, cycle in cycles if day == cycle.last and cycle.start >= self.created_on]

    def payload(self, cycle: Window) -> dict[str, Any]:
        cents = self._read_term(cycle.last).commitment_cents
        return {"start": cycle.start, "plan": self._plan_on(cycle.last)} | (
            {"commitment_cents": cents} if cents else {}
        )

    def _read_term(self, day: date) -> Term:
        """Before billing was first read, a trial is taken to have run already, and a commitment is not."""
        if self.terms and self.terms[0].since <= day:
            return self.calendar.term(day)
        return Term(date.min, 1, _TRIAL if self.first and self.first.plan == _TRIAL else None)

    def _plan_on(self, day: date) -> str | None:
        seen = [since for since in self.plans if since <= day]
        return self._read_term(day).plan or (
            self.plans[max(seen)] if seen else self.calendar.term(day).plan or self.plan
        )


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
