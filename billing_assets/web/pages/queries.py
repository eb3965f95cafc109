"""`/queries`: the BigQuery queries behind the bill, and what to do about them."""

from typing import Any

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.analysis.query_costs.ranking import DIAGNOSED_SHAPES
from billing_assets.core.money import ZERO
from billing_assets.reports import queries
from billing_assets.web.questions import Question
from billing_assets.web.reading import Reading


def gather(reading: Reading, question: Question) -> dict[str, Any]:
    report = queries.build(*reading.basis)
    rows = {section.key: section.rows for section in report.sections}
    advice: dict[str, list[Any]] = {}
    for finding in rows["advice"]:
        advice.setdefault(finding["query_id"], []).append(finding)
    costs = [row["cost_usd"] for row in rows["queries"] if row["cost_usd"] is not None]
    incidents = read_incidents(reading.reader)
    return {
        "jobs": report,
        "total": sum(costs, ZERO) if costs else None,
        # A shape that two owners run has a row for each, and its advice goes with the first.
        "costliest": [(row, advice.pop(row["query_id"], [])) for row in rows["queries"][:DIAGNOSED_SHAPES]],
        "incidents": [each for each in incidents if each.query_ids and each.days & reading.window],
    }
