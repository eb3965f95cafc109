"""What the detector is given, and the least change that it reports."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from statistics import median
from typing import NamedTuple

from billing_assets.core.days import DAY, Window

LOOK_BACK_DAYS = 63
"""A day's verdict depends on no earlier cost than this."""
MIN_HISTORY_DAYS = 14

Amounts = Mapping[date, Decimal]

_SHARE_OF_SMALL, _SHARE_OF_LARGE, _ALWAYS_MATERIAL_USD = 0.2, 0.1, 50.0
_SHARE_OF_WHOLE = 0.03


class Part(NamedTuple):
    """One service or one app of a series, or with neither the whole of it."""

    service: str | None = None
    app: str | None = None

    def overlaps(self, other: "Part") -> bool:
        """Whether two different parts can hold the same cost. Two services cannot, and nor can two apps."""
        return (self.service is None, self.app is None) != (other.service is None, other.app is None)


WHOLE = Part()


@dataclass(frozen=True)
class Series:
    """The cost of one vendor and env, as `judged` counts it."""

    vendor: str
    env: str
    usage: Amounts
    """Every delivered day, in order, even one that cost nothing. A missing day is absent."""
    unfinished: Collection[date] = frozenset()
    """Days whose cost is only a lower bound."""
    services: Mapping[str, Amounts] = field(default_factory=dict)
    """Usage by service, on the days that have any."""
    apps: Mapping[str, Amounts] = field(default_factory=dict)
    """The same usage by app."""
    fees: Mapping[str, Amounts] = field(default_factory=dict)
    """A prepaid one has its share on each day."""
    partial: Collection[date] = frozenset()
    """The unfinished days for which one of the vendor's sources has delivered nothing."""
    paid_ahead: Mapping[str, Amounts] = field(default_factory=dict)
    """Those fees, and commitments, whole on the days that they were paid."""
    fees_known_from: date = date.min
    allowed: Amounts = field(default_factory=dict)
    """The part of the usage that allowances covered."""
    restarts: Collection[date] = ()
    """Days on which a source or export began or ended, or a rule moved cost. Earlier days no longer compare."""
    relabelled_on: Collection[date] = ()
    """Days on which a rule may have given old cost a new name."""
    moved: Mapping[date, Collection[Part]] = field(default_factory=dict)
    """The services and apps whose cost a rule moved, by day."""
    joined_on: date | None = None
    """When the vendor turned up in a source that had been delivering others."""
    retired_on: date | None = None
    """The first day after its last source's `until`."""
    unsplit: Collection[date] = frozenset()
    """Days that lack the events by which a rule splits cost, so that no app's cost is known."""

    @property
    def subject(self) -> str:
        return f"{self.vendor}:{self.env}"

    @cached_property
    def parts(self) -> list[Part]:
        return [Part(service=name) for name in sorted(self.services)] + [Part(app=name) for name in sorted(self.apps)]

    def with_fees(self) -> Amounts:
        """Each delivered day's usage and fees."""
        return {day: usage + sum(fee.get(day, 0) for fee in self.fees.values()) for day, usage in self.usage.items()}

    def usage_of(self, part: Part) -> Amounts:
        if part.service is not None:
            return self.services.get(part.service, {})
        return self.usage if part.app is None else self.apps.get(part.app, {})

    def daily(self, part: Part) -> dict[date, float]:
        """A part's cost on every delivered day."""
        own = self.usage_of(part)
        return {day: float(own.get(day, 0)) for day in self.usage}

    def was_free(self, days: Window) -> bool:
        """Whether there was usage, and allowances covered all of it."""
        used = [day for day in days if self.usage.get(day)]
        return bool(used) and all(self.allowed.get(day, 0) >= self.usage[day] for day in used)

    def is_whole(self, day: date) -> bool:
        return day in self.usage and day not in self.unfinished

    def shows(self, part: Part, day: date) -> bool:
        """Whether the part's cost on a delivered day is its own."""
        return part.app is None or day not in self.unsplit

    def restarts_in(self, days: Window, part: Part) -> bool:
        """Whether a source's end or a rule took cost away then, which is no saving."""
        return any(day in self.restarts or part in self.moved.get(day, ()) for day in days)

    def comparable_from(self, day: date) -> date:
        return max((restart for restart in self.restarts if restart <= day), default=date.min)


@dataclass(frozen=True)
class Floor:
    """The smallest change in a day's cost that is worth a message."""

    least_usd: float = 1.0
    by_day: Mapping[date, float] = field(default_factory=dict)
    """A share of the whole company's spend, for bills on which a dollar is nothing."""

    def on(self, day: date, expected: float = 0.0) -> float:
        share = max(min(_SHARE_OF_SMALL * expected, _ALWAYS_MATERIAL_USD), _SHARE_OF_LARGE * expected)
        return max(self.least_usd, self.by_day.get(day, 0.0), share)

    def for_parts(self, series: Series, day: date) -> float:
        """Each service and app is one more chance of a false alarm, so its change must also matter to the whole."""
        days = [float(series.usage[each]) for each in Window.ending(day - DAY, 7) if each in series.usage]
        return max(self.on(day), _SHARE_OF_WHOLE * median(days or [0.0]))
