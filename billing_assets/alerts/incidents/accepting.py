"""Taking an incident's cost as the new normal, and keeping it so under whatever name it is found next."""

from collections.abc import Iterable, Sequence
from datetime import date

from billing_assets.alerts.incidents.causes import queries_behind, taken_apart
from billing_assets.alerts.incidents.incident import Acceptance, Incident, short_id
from billing_assets.alerts.incidents.lineage import trace
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SettingsError


def find_incident(stored: Sequence[Incident], incident_id: str) -> Incident | None:
    """The id in any of its messages will do."""
    wanted = incident_id.strip().lower()
    named = [each for each in stored if wanted in _ids(each)]
    return max(reversed(named), key=lambda each: (each.id == wanted, each.status == "open"), default=None)


def open_incident(stored: Sequence[Incident], incident_id: str) -> Incident:
    still_open = [each for each in stored if each.status == "open"]
    incident = find_incident(still_open, incident_id) or find_incident(stored, incident_id)
    if not incident:
        raise SettingsError(f"There is no incident `{incident_id}`. `billing incidents` lists the open ones.")
    if incident.status != "open":
        raise SettingsError(f"Incident {incident_id} is already {incident.status}; there is nothing to accept.")
    return incident


def _ids(incident: Incident) -> set[str]:
    return {short_id(key) for each in (incident, *incident.queries) for key in (each.origin, each.alert_key) if key}


def acceptance_of(incident: Incident, last_day: date | None = None) -> Acceptance:
    days = Window.inclusive(incident.first_day, last_day or incident.last_day)
    return Acceptance(incident.subject, days, incident.service, incident.app)


def keep_accepted(incident: Incident, acceptances: Iterable[Acceptance]) -> Incident:
    covering = [each.days.last for each in acceptances if each.covers(incident)]
    return incident.accepted(max(covering)) if covering and not incident.is_accepted else incident


def inherited(stored: Sequence[Incident], found: Sequence[Incident]) -> list[tuple[Incident, Acceptance]]:
    """The acceptances due to findings that were accepted under another name, or as the query behind them."""
    queries = [each for each in taken_apart(stored) if each.level == "query"]
    lineage, due = trace([each for each in stored if each.level != "query"], found), []
    for each in found:
        if each.is_accepted or not each.baseline:
            continue
        source, causes = lineage.source_of(each), queries_behind(each, queries)
        if source and source.is_accepted and source.subject != each.subject and source.days & each.days:
            due.append((each.known_as(source.origin), acceptance_of(each, (source.closed_on or source.days.end) - DAY)))
        elif causes and causes[0].is_accepted:
            # The first day may hold only a part of the rise, and would be too low a normal.
            last_day = max(causes[0].last_day, each.first_day + DAY)
            due.append((each.known_as((source or causes[0]).origin), acceptance_of(each, last_day)))
    return due
