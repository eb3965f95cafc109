"""Which incidents `[[alerts.mutes]]` silence."""

from collections.abc import Sequence
from datetime import date
from itertools import product

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.config.mutes import Mute
from billing_assets.core.days import DAY

_FOREVER = date(9999, 1, 1)
"""Leaves room to count on from a mute that ends on the last date there is."""


def mute_reason(incident: Incident, earlier: Incident | None, mutes: Sequence[Mute]) -> str | None:
    """The mutes must cover every day that nobody has been told of."""
    # Deleting a mute that has done its work must not announce the event.
    if earlier and earlier.closed_on and earlier.mute_reason and earlier.days == incident.days:
        return earlier.mute_reason
    matching = _matching(incident, mutes)
    days = [incident.last_day] if incident.alert_key else incident.days
    if all(any(mute.covers(day) for mute in matching) for day in days):
        return next(mute.reason for mute in matching if mute.covers(incident.last_day))
    return None


def is_planned_leap(incident: Incident, mutes: Sequence[Mute]) -> bool:
    day = incident.worsened_on
    return day is not None and any(mute.covers(day) for mute in _matching(incident, mutes))


def unmuted_on(incident: Incident, mutes: Sequence[Mute]) -> date:
    """The first day, from its last, that no mute covers."""
    day = incident.last_day
    for mute in sorted(_matching(incident, mutes), key=lambda mute: mute.first_day):
        day = min(mute.last_day, _FOREVER) + DAY if mute.covers(day) else day
    return day


def outlasted(incident: Incident, mutes: Sequence[Mute]) -> tuple[str, ...]:
    """A line for each mute that ended while it went on."""
    return tuple(
        f"It has outlasted the mute that ended on {mute.last_day}: {mute.reason}."
        for mute in _matching(incident, mutes)
        if incident.first_day <= mute.last_day < incident.last_day
    )


def _matching(incident: Incident, mutes: Sequence[Mute]) -> list[Mute]:
    """A route needs one of a dimension's values to match. A mute needs all, or it would hide what nobody planned."""
    names = dict(incident.about)
    values = [[pair for pair in incident.about if pair[0] == name] for name in names]
    return [mute for mute in mutes if all(map(mute.match.matches, product(*values)))]
