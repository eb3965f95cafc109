"""Monthly billing cycles, in whole UTC days."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from typing import Annotated, Any

from pydantic import Field

from billing_assets.core.days import DAY, Window

CycleDay = Annotated[int, Field(ge=1, le=31, strict=True)]


def cycle_of(day: date, anchor: int) -> Window:
    """Cycles start on day `anchor` of each month, or on the last day of a month that is too short."""

    def start_in(month: Window) -> date:
        return month.start.replace(day=min(anchor, len(month)))

    month = Window.month_of(day)
    if day < start_in(month):
        month = Window.month_before(month.start)
    return Window(start_in(month), start_in(Window.month_of(month.end)))


def cycles_over(window: Window, anchor: int) -> list[Window]:
    return sorted({cycle_of(day, anchor) for day in window})


def boundary(moment: datetime) -> date:
    """A day on which a cycle turns belongs to the new cycle. An end written as 23:59:59 means the next midnight."""
    return (moment + timedelta(seconds=1)).date()


def open_months_start(today: date) -> date:
    """This month, and through the 8th the one before: the days that a vendor who bills by month may still change."""
    return (today - 8 * DAY).replace(day=1)


@dataclass(frozen=True)
class Term:
    since: date
    anchor: int
    plan: str | None = None
    commitment_cents: int | None = None


@dataclass(frozen=True)
class Calendar:
    """Vendors show only the running cycle. We remember each change, so that closed cycles stay as they were."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def from_memo(cls, memo: Iterable[Mapping[str, Any]]) -> "Calendar":
        return cls(tuple(Term(**{**term, "since": date.fromisoformat(term["since"])}) for term in memo))

    def to_memo(self) -> list[dict[str, Any]]:
        return [asdict(term) for term in self.terms]

    def seeing(
        self, end: date, anchor: int, plan: str | None = None, commitment_cents: int | None = None
    ) -> "Calendar":
        """With the news that the running cycle ends before `end`."""
        # A cycle that ends on 28 February says nothing against an anchor of 31.
        if self.terms and cycle_of(end, self.terms[-1].anchor).start == end:
            anchor = self.terms[-1].anchor
            if (plan, commitment_cents) == (self.terms[-1].plan, self.terms[-1].commitment_cents):
                return self
        since = cycle_of(end - DAY, anchor).start
        closed = (term for term in self.terms if term.since < since)
        return Calendar((*closed, Term(since, anchor, plan, commitment_cents)))

    def term(self, day: date) -> Term:
        """The first term also stands for the time before it. With none, cycles are calendar months."""
        earliest = self.terms[0] if self.terms else Term(date.min, 1)
        return next((term for term in reversed(self.terms) if term.since <= day), earliest)

    def cycle(self, day: date, anchor: int | None = None) -> Window:
        return cycle_of(day, anchor or self.term(day).anchor)
