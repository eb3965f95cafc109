"""A run of anomalous days."""

from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from hashlib import sha256
from typing import Literal

from billing_assets.core.days import DAY, Window

Status = Literal["open", "closed", "accepted"]

DAYS_A_MONTH = 30


@dataclass(frozen=True, kw_only=True)
class Incident:
    detector: str
    """Who found it: `anomaly` or `query`."""
    subject: str
    """What was watched. A subject has at most one incident on any day."""
    kind: str
    vendor: str
    env: str | None = None
    first_day: date
    last_day: date
    """The latest anomalous day."""
    closed_on: date | None = None
    """The day that showed it to be over."""
    worsened_on: date | None = None
    """The last day on which it grew by enough to say so at once."""
    is_accepted: bool = False
    expected_usd: Decimal
    actual_usd: Decimal
    """A day's cost while the incident lasts, to set beside `expected_usd`."""
    excess_usd: Decimal
    """Summed over its days."""
    monthly_impact_usd: Decimal | None
    """What it adds to a month if it goes on. None for a single event, which has no saving to report."""
    title: str = ""
    lines: tuple[str, ...] = ()
    page: str | None = None
    baseline: str | None = None
    """Whatever the detector froze when the incident opened, in its own format."""
    alert_key: str | None = None
    notified_on: date | None = None
    """These two are kept by the record: how it was first announced, and when people last heard of it."""

    @property
    def key(self) -> str:
        return f"{self.detector}:{self.subject}:{self.first_day}"

    @property
    def id(self) -> str:
        return short_id(self.key)

    @property
    def status(self) -> Status:
        return "accepted" if self.is_accepted else "closed" if self.closed_on else "open"

    @property
    def days(self) -> Window:
        return Window.inclusive(self.first_day, self.last_day)

    def lasts_until(self, day: date) -> bool:
        """Whether a detector that starts on this day could still change it."""
        return self.closed_on is None or self.closed_on >= day

    def accepted(self, last_day: date) -> "Incident":
        return replace(self, is_accepted=True, closed_on=last_day + DAY)


@dataclass(frozen=True)
class Acceptance:
    """Held by subject and days rather than by id, so that it outlives a restatement that moves the first day."""

    subject: str
    days: Window

    def covers(self, incident: Incident) -> bool:
        return self.subject == incident.subject and bool(self.days & incident.days)


def short_id(key: str) -> str:
    return sha256(key.encode()).hexdigest()[:8]
