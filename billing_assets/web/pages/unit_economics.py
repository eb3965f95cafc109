"""`/unit-economics`: what a merchant, a message or any other unit costs."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

from billing_assets.analysis.costless_metrics import has_no_cost
from billing_assets.config.attribution import UnitMetric
from billing_assets.core.days import Window
from billing_assets.core.notes import NoCost
from billing_assets.reports import unit_costs
from billing_assets.reports.measures import difference_notes, key_in
from billing_assets.web import charts
from billing_assets.web.questions import MeasuredQuestion
from billing_assets.web.reading import Reading
from billing_assets.web.view import View


@dataclass(frozen=True)
class Card:
    title: str
    unit: str
    is_distinct: bool
    """Distinct units don't add up over days, so a day's figure and a month's are not alike."""
    month: charts.Row | None
    """The latest period's row, if any of its days is counted."""
    chart: charts.Chart

    @property
    def why_no_value(self) -> str | None:
        if not self.month:
            return "No day has both final cost and events"
        if has_no_cost(self.month):
            return "No cost matched"
        return None if self.month["units"] else "No events matched"


def gather(reading: Reading, question: MeasuredQuestion) -> dict[str, Any]:
    report = unit_costs.build(*reading.basis, question.measure)
    rows = report.rows
    view = View.of(question.measure, *rows.values())
    cards = []
    for metric, color in zip(sorted(reading.project.settings.unit_metrics, key=rank), cycle(charts.PALETTE)):
        days, latest = ([row for row in rows[key] if row["metric"] == metric.name] for key in ("daily", "latest"))
        if days:
            title = metric.name.replace("_", " ")
            unit = title.partition(" per ")[2] or metric.per.removesuffix("_id")
            month = next((row for row in latest if row["cost_usd"] is not None), None)
            chart = charts.unit_cost([_if_final(day, view) for day in days], unit, color, view)
            cards.append(Card(title[0].upper() + title[1:], unit, metric.per != "event", month, chart))
    period = next((Window.ending(row["as_of_date"], row["days_elapsed"]) for row in rows["latest"]), None)
    return {
        "units": report,
        "view": view,
        "cards": cards,
        "period": period,
        "final_days": min(map(_final_days, rows["latest"]), default=0),
        "differences": difference_notes(rows["latest_merchants"] or rows["merchants"]),
        "costless": [note for note in report.notes if isinstance(note, NoCost)],
        "unallocated": unit_costs.UNALLOCATED,
    }


def _final_days(month: charts.Row) -> int:
    """With those on which the metric has no source, which its own figure leaves out."""
    return int(month["days_elapsed" if month["is_complete"] else "days_counted"])


def _if_final(day: charts.Row, view: View) -> charts.Row:
    """Part of a day's cost over all its events would draw a fall. Only a bill, awaited for weeks, leaves it drawn."""
    is_final = day["cost_status"] == day["events_status"] == "final" and "incomplete" not in day["status"]
    return day if is_final else {**day, "cost_per_unit_usd": None, key_in(view.lead, "cost_per_unit_usd"): None}


def rank(metric: UnitMetric) -> tuple[bool, bool]:
    """A sort key: metrics per merchant first, then the assistant's, then the rest in the settings' order."""
    return metric.per != "merchant_id", not any("assistant" in text for text in (metric.name, *metric.events))
