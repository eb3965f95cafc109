"""Railway's agent. Its cost is given only as a total for the running cycle, so each run books the rise."""

from datetime import date

from pydantic import BaseModel

from billing_assets.core.days import Window


class AgentCost(BaseModel):
    """The running cycle, as last read."""

    cycle_end: date
    read_on: date
    cents: dict[date, int]

    def seeing(self, total_cents: int, today: date) -> "AgentCost":
        """The rise is spread evenly over the days since the last reading."""
        days = Window.inclusive(min(self.read_on, today), today)
        rise, cents = total_cents - sum(self.cents.values()), dict(self.cents)
        for position, day in enumerate(days):
            share = rise * (position + 1) // len(days) - rise * position // len(days)
            if share:
                cents[day] = cents.get(day, 0) + share
        return AgentCost(cycle_end=self.cycle_end, read_on=today, cents=cents)


def book(known: AgentCost | None, cycle: Window, total_cents: int, today: date) -> AgentCost:
    if known is None or known.cycle_end != cycle.end:
        known = AgentCost(cycle_end=cycle.end, read_on=cycle.start, cents={})
    return known.seeing(total_cents, min(today, cycle.last))
