"""The incidents that concern a slice of cost."""

from collections.abc import Mapping
from decimal import Decimal

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.costs import cost_by
from billing_assets.warehouse.interface import Reader

_PLACE = ("vendor", "env", "service", "app")


def incidents_of(
    reader: Reader, project: Project, window: Window, filters: Mapping[str, str] | None = None
) -> list[Incident]:
    """Those that went on during these days, the most pressing first.

    An incident names no resource, SKU or label. It concerns such a filter if the slice has cost where it lies.
    """
    filters = filters or {}
    found = [
        each
        for each in read_incidents(reader)
        if each.first_day < window.end and (each.status == "open" or each.last_day >= window.start)
        if _may_lie_in(each, filters)
    ]
    if not all(_values(each, name) for each in found for name in filters):
        places = [
            {name: row[name] for name in _PLACE} for row in cost_by(reader, project, window, _PLACE, filters).rows
        ]
        found = [each for each in found if any(_may_lie_in(each, place) for place in places)]
    return sorted(found, key=most_pressing)


def most_pressing(incident: Incident) -> tuple[bool, bool, Decimal]:
    """A sort key: open incidents first, then vendors' before queries', then the largest."""
    return incident.status != "open", incident.detector == "query", -incident.excess_usd


def _may_lie_in(incident: Incident, place: Mapping[str, str]) -> bool:
    return all(value in (_values(incident, name) or {value}) for name, value in place.items())


def _values(incident: Incident, dimension: str) -> set[str]:
    """Those that its change falls on. None, where it does not say."""
    own = getattr(incident, dimension) if dimension in _PLACE else None
    return {own} if own else incident.falls_on(dimension)
