"""A query's rise and the rise that it causes in the bill are one incident: the bill's, with the query inside."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.core.days import DAY

# A query that rises later than this is a new cause, and news of its own.
_LATEST_START = 2 * DAY
_LEAST_SHARE, _EXPLAINS = Decimal("0.1"), Decimal("0.5")


def is_bigquery(vendor: str, vendor_services: Iterable[str]) -> bool:
    return vendor == "gcp" and any("bigquery" in name.lower() for name in vendor_services)


def taken_apart(incidents: Iterable[Incident]) -> list[Incident]:
    """As the two detectors know them."""
    return [part for each in incidents for part in (replace(each, queries=()), *each.queries)]


def put_together(incidents: Sequence[Incident]) -> list[Incident]:
    queries = [each for each in incidents if each.level == "query"]
    wholes = []
    for bill in sorted((each for each in incidents if each.level != "query"), key=lambda each: -each.excess_usd):
        if causes := queries_behind(bill, queries):
            queries = [each for each in queries if each not in causes]
            bill = replace(bill, queries=tuple(causes))
            if bill.is_accepted:
                bill = bill.accepted((bill.closed_on or bill.days.end) - DAY)
        wholes.append(bill)
    return [*wholes, *(replace(each, part_of=None) for each in queries)]


def queries_behind(bill: Incident, queries: Sequence[Incident]) -> list[Incident]:
    """Those that explain most of its rise, the largest first. A query that has been inside it stays there."""
    if not (bill.is_rise and bill.baseline and is_bigquery(bill.vendor, bill.falls_on("vendor_service"))):
        return []
    excess = bill.excess_usd / len(bill.days)
    timely = [each for each in queries if _is_timely(each, bill)]
    causes = [each for each in timely if each.part_of == bill.id or _daily_excess(each) >= _LEAST_SHARE * excess]
    if sum(map(_daily_excess, causes)) < _EXPLAINS * excess:
        causes = [each for each in timely if each.part_of == bill.id]
    return sorted(causes, key=lambda each: (-_daily_excess(each), each.key))


def _is_timely(query: Incident, bill: Incident) -> bool:
    """One that goes on after the bill is back in band is an incident by itself."""
    outlasts = bill.closed_on and not bill.is_accepted and not query.is_accepted and query.last_day > bill.closed_on
    began = query.first_day <= min(bill.first_day + _LATEST_START, bill.last_day)
    return began and bill.first_day <= query.last_day + DAY and not outlasts


def _daily_excess(query: Incident) -> Decimal:
    """At its latest pace or on average, since its first and last days may each hold only a part."""
    return max(query.actual_usd - query.expected_usd, query.excess_usd / len(query.days))
