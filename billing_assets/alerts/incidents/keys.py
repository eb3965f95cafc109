"""The keys of an incident's messages. The outbox drops one that it has had, so they decide what is a repeat.

Restatements can resolve and reopen an incident on the same days again. So those two keys count the messages that said
the opposite. After a crash that count, and so the key, is the same. `raised` are the keys in the outbox.
"""

import re
from collections.abc import Collection, Iterable

from billing_assets.alerts.incidents.incident import Incident


def opening_key(incident: Incident, raised: Collection[str]) -> str:
    """It shows whether people heard of the incident's end together with its start."""
    is_over = incident.closed_on and incident.baseline and incident.origin not in raised
    return f"{incident.origin}:over" if is_over else incident.origin


def resolved_key(incident: Incident, raised: Collection[str]) -> str:
    return f"{incident.alert_key}:closed:{incident.closed_on}{_turn(incident, raised, 'reopened', 'unmuted')}"


def reopened_key(incident: Incident, raised: Collection[str]) -> str:
    return f"{incident.alert_key}:reopened:{incident.last_day}{_turn(incident, raised, 'closed')}"


def is_spent(origin: str, incident: Incident, raised: Collection[str]) -> bool:
    """Whether an earlier incident with this key was withdrawn, or was said to be over though this one is open."""
    ends = {"withdrawn"} if incident.closed_on else {"withdrawn", "closed", "over"}
    return any(ends.intersection(key.removeprefix(origin).split(":")) for key in raised if key.startswith(f"{origin}:"))


def is_outdated_reminder(key: str, later_keys: Iterable[str]) -> bool:
    incident, is_reminder, _ = key.rpartition(":reminder:")
    return bool(is_reminder) and any(each.startswith(f"{incident}:") for each in later_keys)


def ended_by(key: str, keys: Iterable[str]) -> list[str]:
    """Of `keys`, those about the incident that this message resolves or withdraws."""
    ending = re.fullmatch(r"(.+):(closed:[\d:-]+|withdrawn)", key)
    return [each for each in keys if f"{each}:".startswith(f"{ending[1]}:")] if ending else []


def _turn(incident: Incident, raised: Collection[str], *opposites: str) -> str:
    prefixes = tuple(f"{incident.alert_key}:{kind}:" for kind in opposites)
    turns = sum(key.startswith(prefixes) for key in raised)
    return f":{turns}" if turns else ""
