"""Saying so when a forecast takes an open incident to go on."""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH, Incident
from billing_assets.analysis.forecast.month import Forecast
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO

_A_GOOD_PART = Decimal("0.25")


def lasting_incidents(incidents: Iterable[Incident], as_of: date) -> dict[str, list[Incident]]:
    """By vendor, the open changes in daily cost. A query's incident is a part of its vendor's."""
    found: dict[str, list[Incident]] = {}
    for each in incidents:
        if each.detector == "anomaly" and each.status == "open" and each.monthly_impact_usd and each.first_day <= as_of:
            found.setdefault(each.vendor, []).append(each)
    return found


def began_on(incidents: Iterable[Incident]) -> date:
    return min((each.first_day for each in incidents), default=date.max)


def is_assumed(incidents: Sequence[Incident], days: Window, expected: Forecast, without: Forecast) -> bool:
    """Whether the forecast holds a good part of what one of them would add in these days. A spike's does not."""
    if not expected.outlook or not without.outlook:
        return False
    added = expected.outlook.likely - without.outlook.likely
    impacts = [(each.monthly_impact_usd or ZERO) * len(days) / DAYS_A_MONTH for each in incidents]
    return any(impact and added / impact >= _A_GOOD_PART for impact in impacts)


def assumption(incidents: Sequence[Incident]) -> str:
    ids = ", ".join(each.id for each in incidents)
    return f"the open incidents {ids} go on" if len(incidents) > 1 else f"the open incident {ids} goes on"
