"""`ops.incidents` and the acceptances."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import date, datetime

from billing_assets.alerts.incidents.incident import Acceptance, Incident, short_id
from billing_assets.alerts.incidents.messages import announce
from billing_assets.alerts.outbox import Alert, raise_alerts
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.tables.alerts import INCIDENT_ACCEPTANCES, INCIDENTS

_ALL_TIME = Window(date.min, date.max)
_PLAIN_FIELDS = [field.name for field in fields(Incident) if field.name in INCIDENTS.columns]


def read_incidents(reader: Reader) -> list[Incident]:
    """Every detector's, oldest first."""
    incidents = map(_from_row, reader.read_whole(INCIDENTS))
    return sorted(incidents, key=lambda each: (each.first_day, each.detector, each.subject))


def read_acceptances(reader: Reader, detector: str) -> list[Acceptance]:
    rows = [row for row in reader.read_whole(INCIDENT_ACCEPTANCES) if row["detector"] == detector]
    return [Acceptance(row["subject"], Window.inclusive(row["first_day"], row["last_day"])) for row in rows]


def record_incidents(
    warehouse: Warehouse,
    stored: Sequence[Incident],
    found: Sequence[Incident],
    *,
    detector: str,
    since: date,
    now: datetime,
) -> list[Alert]:
    """Replace the detector's incidents that last until `since` with those found, and raise the messages due.

    `stored` is what `read_incidents` returned since the warehouse's lock was taken.
    """
    keys = {incident.key for incident in found}
    before = [each for each in stored if each.detector == detector and (each.lasts_until(since) or each.key in keys)]
    accepted = [Acceptance(each.subject, each.days) for each in before if each.is_accepted]
    incidents, alerts = announce(before, [_keep_accepted(each, accepted) for each in found], now.date())
    # Alerts first: after a crash between the two, the same ones are raised again and the outbox drops them.
    raise_alerts(warehouse, alerts, now)
    if set(incidents) != set(before):
        _store(warehouse, [*(each for each in stored if each not in before), *incidents])
    return alerts


def accept_incident(warehouse: Warehouse, incident_id: str, now: datetime) -> Incident:
    """Take an open incident's cost as the new normal. The id in any of its messages will do."""
    stored = read_incidents(warehouse)
    named = [each for each in stored if incident_id.strip().lower() in (each.id, short_id(each.alert_key or each.key))]
    if not named:
        raise SettingsError(f"There is no incident `{incident_id}`. `billing incidents` lists the open ones.")
    incident = named[-1]
    if incident.status != "open":
        raise SettingsError(f"Incident {incident_id} is already {incident.status}; there is nothing to accept.")
    warehouse.append(INCIDENT_ACCEPTANCES, [_to_row(incident) | {"accepted_at": now}])
    accepted = incident.accepted(incident.last_day)
    _store(warehouse, [accepted if each is incident else each for each in stored])
    return accepted


def _keep_accepted(incident: Incident, acceptances: Sequence[Acceptance]) -> Incident:
    covering = [each.days.last for each in acceptances if each.covers(incident)]
    return incident.accepted(max(covering)) if covering and not incident.is_accepted else incident


def _store(warehouse: Warehouse, incidents: Sequence[Incident]) -> None:
    warehouse.replace(INCIDENTS, "first_day", _ALL_TIME, [_to_row(incident) for incident in incidents])


def _to_row(incident: Incident) -> Row:
    derived = {"incident_id": incident.id, "status": incident.status, "body": "\n".join(incident.lines)}
    return {name: getattr(incident, name) for name in _PLAIN_FIELDS} | derived


def _from_row(row: Row) -> Incident:
    lines = tuple(row["body"].split("\n")) if row["body"] else ()
    return Incident(**{name: row[name] for name in _PLAIN_FIELDS}, is_accepted=row["status"] == "accepted", lines=lines)
