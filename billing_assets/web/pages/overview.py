"""`/`: where the month stands."""

from dataclasses import replace
from typing import Any

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.analysis.attribution import coverage
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from billing_assets.reports import credits, forecast, overview
from billing_assets.web import charts
from billing_assets.web.pages.history import most_pressing
from billing_assets.web.questions import MeasuredQuestion, link
from billing_assets.web.reading import Reading
from billing_assets.web.view import View


def gather(reading: Reading, question: MeasuredQuestion) -> dict[str, Any]:
    so_far = overview.build(*reading.basis, question.measure)
    expected = forecast.build(*reading.basis, question.measure)
    rows = {section.key: section.rows for section in so_far.sections}
    outlook = next((row for section in expected.sections if section.key == "total" for row in section.rows), None)
    month, history = Window.month_of(reading.window.last), reading.project.history
    incidents = [
        each for each in read_incidents(reading.reader) if each.status == "open" and each.first_day < so_far.window.end
    ]
    view = View.of(question.measure, *rows.values())
    if outlook and view.adds_billed(outlook, "forecast_usd"):
        view = replace(view, differs=True)
    chosen = {"measure": question.measure}
    month_days = {"from": so_far.window.start, "to": so_far.window.last, **chosen}
    return {
        "view": view,
        "so_far": so_far,
        "forecast": expected,
        "credits": credits.build(*reading.basis),
        "budget_view": lambda row: View(Counting(row["measure"])),
        "total": next(iter(rows["total"]), None),
        "outlook": outlook,
        "target_share": coverage.LIMIT,
        "chart": charts.month_so_far(month, rows["days"], rows["last_month"], outlook, view),
        "incidents": sorted(incidents, key=most_pressing),
        "month_days": month_days,
        "vendor_link": lambda row: link("/history", month_days, {"vendor": row["vendor"]}),
        "earlier": link("/", {"to": month.start - DAY}, chosen) if month.start > history.start else None,
        "later": link("/", {"to": Window.month_of(month.end).last}, chosen) if month.end in history else None,
    }
