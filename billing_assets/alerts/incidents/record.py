"""`ops.incidents` and the acceptances."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import date, datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from billing_assets.alerts.incidents.accepting import acceptance_of, keep_accepted, open_incident
from billing_assets.alerts.incidents.announcing import announce
from billing_assets.alerts.incidents.causes import taken_apart
from billing_assets.alerts.incidents.incident import About, Acceptance, Incident
from billing_assets.alerts.outbox import Outbox
from billing_assets.config.mutes import Mute
from billing_assets.core.days import ALL_DAYS, Window
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.tables.alerts import INCIDENT_ACCEPTANCES, INCIDENTS

_JSON_FIELDS = {"about": About, "queries": tuple[Incident, ...]}
_PLAIN_FIELDS = [field.name for field in fields(Incident) if field.name in INCIDENTS.columns.keys() - _JSON_FIELDS]


def read_incidents(reader: Reader) -> list[Incident]:
    """Every detector's, oldest first. A query's rise that the bill shows is inside the bill's incident."""
    incidents = map(_from_row, reader.read_whole(INCIDENTS))
    return sorted(incidents, key=lambda each: (each.first_day, each.detector, each.subject))


def found_by(detector: str, stored: Iterable[Incident]) -> list[Incident]:
    """What one detector has recorded, oldest first, wherever it is held."""
    return sorted((each for each in taken_apart(stored) if each.detector == detector), key=lambda each: each.first_day)


def read_acceptances(reader: Reader, detector: str) -> list[Acceptance]:
    return [
        Acceptance(row["subject"], Window.inclusive(row["first_day"], row["last_day"]), row["service"], row["app"])
        for row in reader.read_whole(INCIDENT_ACCEPTANCES)
        if row["detector"] == detector
    ]


def record_acceptances(warehouse: Warehouse, accepted: Iterable[tuple[Incident, Acceptance]], now: datetime) -> None:
    rows = [
        vars(each)
        | {"incident_id": incident.part_of or incident.id, "detector": incident.detector, "accepted_at": now}
        | {"first_day": each.days.start, "last_day": each.days.last}
        for incident, each in accepted
    ]
    warehouse.append(INCIDENT_ACCEPTANCES, rows)


def record_incidents(
    warehouse: Warehouse,
    stored: Sequence[Incident],
    found: Sequence[Incident],
    *,
    detector: str,
    since: date,
    now: datetime,
    mutes: Sequence[Mute] = (),
    acceptances: Sequence[Acceptance] = (),
    rules_changed_since: date | None = None,
) -> list[Incident]:
    """Replace the detector's incidents that last until `since` with those found, and raise the messages due.

    `stored` is what `read_incidents` returned since the warehouse's lock was taken. Returns what is stored now.
    """
    keys = {incident.key for incident in found}
    before: list[Incident] = []
    others: list[Incident] = []
    for each in taken_apart(stored):
        is_judged = each.detector == detector and (each.lasts_until(since) or each.key in keys)
        (before if is_judged else others).append(each)
    accepted = [*acceptances, *(acceptance_of(each) for each in before if each.is_accepted)]
    found = [keep_accepted(each, accepted) for each in found]
    outbox = Outbox(warehouse)
    raised = outbox.raised if found else ()
    incidents, alerts = announce(before, found, now.date(), mutes, others, rules_changed_since, raised)
    # Alerts first: after a crash between the two, the same ones are raised again and the outbox drops them.
    outbox.add(alerts, now)
    if set(incidents) != set(stored):
        _store(warehouse, incidents)
    return incidents


def accept_incident(warehouse: Warehouse, incident_id: str, now: datetime) -> Incident:
    """Take an open incident's cost as the new normal, and that of the queries inside it."""
    stored = read_incidents(warehouse)
    incident = open_incident(stored, incident_id)
    record_acceptances(warehouse, [(each, acceptance_of(each)) for each in taken_apart([incident])], now)
    accepted = incident.accepted(incident.last_day)
    _store(warehouse, [accepted if each is incident else each for each in stored])
    return accepted


def _store(warehouse: Warehouse, incidents: Sequence[Incident]) -> None:
    warehouse.replace(INCIDENTS, "first_day", ALL_DAYS, [_to_row(incident) for incident in incidents])


@cache
def _json(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_JSON_FIELDS[name])


def _to_row(incident: Incident) -> Row:
    derived = {"incident_id": incident.id, "status": incident.status, "page": incident.page}
    derived["body"] = "\n".join(incident.lines)
    packed = {name: _json(name).dump_json(getattr(incident, name)).decode() for name in _JSON_FIELDS}
    return {name: getattr(incident, name) for name in _PLAIN_FIELDS} | derived | packed


def _from_row(row: Row) -> Incident:
    lines = tuple(row["body"].split("\n")) if row["body"] else ()
    values = {name: row[name] for name in _PLAIN_FIELDS}
    values |= {name: _json(name).validate_json(row[name]) for name in _JSON_FIELDS if row[name]}
    return Incident(**values, is_accepted=row["status"] == "accepted", lines=lines)
