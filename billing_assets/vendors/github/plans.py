"""The fee for GitHub's Team and Pro plans, which is in no usage report. Only today's seats are shown."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, Field

from billing_assets.connector.api.replies import Moment, Shape
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError

if TYPE_CHECKING:
    from billing_assets.connector.api.client import ApiClient

SEAT_USD = Decimal(4)
"""The list price of a month of Pro, and of one seat on Team."""

Seats = Annotated[int, Field(ge=0, lt=10**7)]


class _Plan(Shape):
    name: str
    seats: Seats | None = None
    filled_seats: Seats | None = None


class _Account(Shape):
    created_at: Moment | None = None
    plan: _Plan | None = None


class Term(BaseModel):
    since: date
    plan: str
    seats: int
    """Those that are paid for."""
    unfilled: int = 0
    """Those of them that nobody holds."""
    read_on: date = date.min
    """Of the first term: the day of the first reading. Before it, the seats are a guess."""
    earlier_seats: int | None = None
    """Of the first term: the user's word on the days before that."""

    @property
    def known_from(self) -> date:
        is_guess = self.seats and self.earlier_seats is None and self.since < self.read_on
        return self.read_on if is_guess else date.min


def read(client: "ApiClient", path: str) -> Term:
    """Today's plan, dated from the account's first day."""
    account = client.get(path, _Account)
    if not (plan := account.plan):
        raise SourceError('GitHub shows it only to an owner\'s token, which may need the permission "Plan: read"')
    name = plan.name.lower()
    # A seat is billed whether or not it is filled. An enterprise pays for its organizations' seats.
    paid = {"team": max(plan.seats or 0, plan.filled_seats or 0), "pro": 1, "free": 0, "enterprise": 0}
    if (seats := paid.get(name)) is None:
        raise SourceError(f"the plan `{name[:40]}` has no price by the seat")
    unfilled = seats - plan.filled_seats if name == "team" and plan.filled_seats is not None else 0
    since = account.created_at.date() if account.created_at else date.min
    return Term(since=since, plan=name, seats=seats, unfilled=unfilled)


def update(terms: Sequence[Term], seen: Term, today: date) -> list[Term]:
    """The first plan seen also stands for the time before it. A change applies from the day on which it is seen."""
    if not terms:
        return [seen.model_copy(update={"read_on": today})]
    if (terms[-1].plan, terms[-1].seats, terms[-1].unfilled) == (seen.plan, seen.seats, seen.unfilled):
        return list(terms)
    return [*(term for term in terms if term.since < today), seen.model_copy(update={"since": today})]


def payload(terms: Sequence[Term], day: date) -> dict[str, Any] | None:
    """None for a day without paid seats."""
    term = next((term for term in reversed(terms) if term.since <= day), None)
    if not term:
        return None
    seats = term.seats if day >= term.read_on or term.earlier_seats is None else term.earlier_seats
    if not seats:
        return None
    # Who held a seat before the first reading is not guessed.
    unfilled = {"unfilled": term.unfilled} if term.unfilled and day >= term.read_on else {}
    return {"plan": term.plan, "seats": seats, "days_in_month": len(Window.month_of(day))} | unfilled
