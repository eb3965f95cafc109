"""`/incidents`, and the page of one incident, which its alerts link to."""

from typing import Any

from billing_assets.alerts.incidents.causes import is_bigquery
from billing_assets.alerts.incidents.incident import Incident
from billing_assets.analysis.anomalies.drivers import ESTIMATED
from billing_assets.analysis.query_costs.usage import has_query_source
from billing_assets.core.cost_model import NO_SERVICE
from billing_assets.reports import anomalies, incident
from billing_assets.reports.incidents_of import incidents_of
from billing_assets.web.charts import Row
from billing_assets.web.incident_chart import against_expected
from billing_assets.web.pages.queries import with_advice
from billing_assets.web.questions import Question, link
from billing_assets.web.reading import Reading


def gather_list(reading: Reading, question: Question) -> dict[str, Any]:
    found = incidents_of(*reading.basis)
    return {
        "found": anomalies.build(*reading.basis),
        "open": [each for each in found if each.status == "open"],
        "ended": sorted(
            (each for each in found if each.status != "open"), key=lambda each: each.last_day, reverse=True
        ),
    }


def gather_one(reading: Reading, question: Question, incident_id: str) -> dict[str, Any]:
    found = incident.read_incident(reading.reader, incident_id)
    report = incident.build(reading.reader, reading.project, found)
    rows = report.rows
    days = {"from": report.window.start, "to": report.window.last}
    history = link("/history", _place(found), days)
    in_bigquery = found.level == "query" or is_bigquery(found.vendor, found.falls_on("vendor_service"))

    def resource_link(row: Row) -> str:
        service = {"service": None if row["service"] == NO_SERVICE else row["service"]}
        resource = {row["dimension"]: row["resource"]} if row["resource"] else {}
        return link("/history", _place(found), service, resource, {"group_by": "sku"}, days)

    return {
        "incident": found,
        "story": report,
        "is_estimated": found.level == "query" or ESTIMATED in found.lines,
        "chart": against_expected(rows["days"], found),
        "costliest": with_advice(rows["queries"], rows["advice"]),
        "history_link": history,
        "resource_link": resource_link,
        "queries_link": link("/queries", {"from": found.first_day, "to": report.window.last}) if in_bigquery else None,
        "has_query_source": has_query_source(reading.project),
    }


def _place(found: Incident) -> dict[str, str | None]:
    """The filters that select its cost. A query's is somewhere in Google Cloud's."""
    service = None if found.service == NO_SERVICE else found.service
    return {"vendor": found.vendor, "env": found.env, "service": service, "app": found.app}
