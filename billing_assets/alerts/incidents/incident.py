"""A run of anomalous days."""

from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from hashlib import sha256
from typing import Literal

from billing_assets.core.days import DAY, Window

Status = Literal["open", "closed", "accepted"]
Level = Literal["env", "service", "app", "query"]
About = tuple[tuple[str, str], ...]

DAYS_A_MONTH = 30
IF_IT_GOES_ON = "If it goes on"
INCIDENTS_PAGE = "/incidents"


@dataclass(frozen=True, kw_only=True)
class Incident:
    detector: str
    """Who found it: `anomaly` or `query`."""
    subject: str
    """What was watched. A subject has at most one incident on any day."""
    kind: str
    vendor: str
    env: str | None = None
    service: str | None = None
    app: str | None = None
    """One of the two where only that part of the vendor and env moved. The amounts are then its own."""
    about: About = ()
    """The dimensions and values that the change mostly falls on."""
    rules_hash: str | None = None
    """Of the rules that gave those names."""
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
    baseline: str | None = None
    """Whatever the detector froze when the incident opened, in its own format."""
    quiet_reason: str | None = None
    """Why its detector sees no need to interrupt anyone."""

    # The rest is kept by the record.
    first_key: str | None = None
    """Its `key` when it was first recorded, if that was another."""
    alert_key: str | None = None
    """How it was first announced."""
    notified_on: date | None = None
    """When people last heard of it. None if they never did."""
    mute_reason: str | None = None
    queries: tuple["Incident", ...] = ()
    """The rises of BigQuery queries that cause it, the largest first."""
    part_of: str | None = None
    """For one of those, the id of the incident that holds it."""

    @property
    def key(self) -> str:
        return f"{self.detector}:{self.subject}:{self.first_day}"

    @property
    def origin(self) -> str:
        return self.first_key or self.key

    @property
    def id(self) -> str:
        return short_id(self.origin)

    @property
    def page(self) -> str:
        """Its page of the dashboard."""
        return f"{INCIDENTS_PAGE}/{self.id}"

    @property
    def level(self) -> Level:
        return "query" if self.detector == "query" else "service" if self.service else "app" if self.app else "env"

    @property
    def is_rise(self) -> bool:
        return self.excess_usd >= 0

    @property
    def why_quiet(self) -> str | None:
        """Why no message about it is sent for now."""
        return f"muted: {self.mute_reason}" if self.mute_reason else self.quiet_reason

    @property
    def details(self) -> tuple[str, ...]:
        """Its lines, with the queries that they do not name yet."""
        queries = (each.title for each in self.queries if not any(each.subject in line for line in self.lines))
        return (*self.lines, *queries)

    @property
    def status(self) -> Status:
        return "accepted" if self.is_accepted else "closed" if self.closed_on else "open"

    @property
    def days(self) -> Window:
        return Window.inclusive(self.first_day, self.last_day)

    @property
    def query_ids(self) -> list[str]:
        return list(dict.fromkeys(each.subject for each in (self, *self.queries) if each.level == "query"))

    def falls_on(self, dimension: str) -> set[str]:
        return {value for name, value in self.about if name == dimension}

    def known_as(self, origin: str) -> "Incident":
        return replace(self, first_key=None if origin == self.key else origin)

    def lasts_until(self, day: date) -> bool:
        """Whether a detector that starts on this day could still change it."""
        return self.closed_on is None or self.closed_on >= day

    def ended(self, closed_on: date) -> "Incident":
        lines = tuple(line for line in self.lines if not line.startswith(IF_IT_GOES_ON))
        return replace(self, closed_on=closed_on, lines=lines)

    def accepted(self, last_day: date) -> "Incident":
        queries = tuple(each if each.is_accepted else each.accepted(each.last_day) for each in self.queries)
        return replace(self.ended(last_day + DAY), is_accepted=True, queries=queries)


@dataclass(frozen=True)
class Acceptance:
    """Held by subject and days rather than by id, so that it outlives a restatement that moves the first day."""

    subject: str
    days: Window
    service: str | None = None
    app: str | None = None

    def covers(self, incident: Incident) -> bool:
        return self.subject == incident.subject and bool(self.days & incident.days)


def short_id(key: str) -> str:
    return sha256(key.encode()).hexdigest()[:8]
