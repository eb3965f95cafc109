"""`/history`: cost over time, one click at a time down to a resource."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.core.days import Window
from billing_assets.reports import explain, history, top_drivers
from billing_assets.reports.report import Report
from billing_assets.web import charts
from billing_assets.web.charts import Chart, Row, Series
from billing_assets.web.questions import HistoryQuestion, link
from billing_assets.web.reading import Reading
from billing_assets.web.view import View

_WAY_DOWN = ("vendor", "service", "resource_id", "sku")
_DRIVER = ("vendor", "service", "env", "app")
_REST = Series("Everything else", charts.GREY)


def gather(reading: Reading, question: HistoryQuestion) -> dict[str, Any]:
    window, filters = reading.window, question.filters
    dimension = question.group_by or next_level(filters)
    trend = history.trend(*reading.basis, question.period, dimension, filters, question.measure)
    top = None if filters else top_drivers.build(*reading.basis, limit=10, measure=question.measure)
    view = View.of(question.measure, *(section.rows for section in trend.sections))

    def drill(row: Row) -> str | None:
        if row[dimension] is None or dimension == "sku":
            return None
        return link("/history", question.parameters, {dimension: row[dimension], "group_by": None})

    incidents = [each for each in read_incidents(reading.reader) if _concerns(each, window, filters)]
    chart = _chart(trend, question, dimension, drill, view)
    if question.period == "day":
        for day in sorted({each.first_day for each in incidents if each.first_day in window}):
            chart.mark(day, "incident ")
    baseline = explain.default_baseline(window)
    return {
        "trend": trend,
        "why": explain.build(
            reading.reader, reading.project, window, baseline, most=10, measure=question.measure, **filters
        ),
        "baseline": baseline,
        "top": top,
        "view": view,
        "chart": chart,
        "incidents": sorted(incidents, key=most_pressing),
        "dimension": dimension,
        "drill": drill,
        "driver_link": lambda row: link(
            "/history", {"to": window.last, "measure": question.measure}, {name: row[name] for name in _DRIVER}
        ),
        "filters": filters,
        "groupings": (*explain.FILTERS, *reading.project.settings.own_dimensions),
        "label": history.label,
    }


def next_level(filters: Mapping[str, str]) -> str:
    """The dimension to group by when drilling down: one finer than the finest filter."""
    depth = max((position + 1 for position, name in enumerate(_WAY_DOWN) if name in filters), default=0)
    return _WAY_DOWN[depth]


def most_pressing(incident: Incident) -> tuple[bool, bool, Decimal]:
    """A sort key: open incidents first, then vendors' before queries', then the largest."""
    return incident.status != "open", incident.detector == "query", -incident.excess_usd


def _concerns(incident: Incident, window: Window, filters: Mapping[str, str]) -> bool:
    own = {("vendor", incident.vendor), ("env", incident.env or filters.get("env")), *incident.about}
    return own.issuperset(filters.items()) and bool(incident.days & window)


def _chart(
    trend: Report, question: HistoryQuestion, dimension: str, drill: Callable[[Row], str | None], view: View
) -> Chart:
    rows = {section.key: section.rows for section in trend.sections}
    drawn = {row[dimension] for row in rows["series"]}
    colors = iter(charts.PALETTE * len(drawn))
    series = {
        name: Series(name, "#5f6b7e" if name == UNATTRIBUTED else next(colors), drill(row))
        for row in rows["groups"]
        if (name := row[dimension]) is not None and name in drawn
    }
    order = [*series.values(), *([_REST] if None in drawn else [])]
    periods, when = rows["periods"], "usage_date"
    if question.period == "month":
        periods, when = [_flag_part_month(row, trend.window) for row in periods], "month"
    return charts.stacked(rows["series"], periods, when, lambda row: series.get(row[dimension], _REST), order, view)


def _flag_part_month(row: Row, window: Window) -> Row:
    """Mark a month that the window cuts short, which would otherwise pass for a cheap one."""
    cut = [f"{day:%Y-%m}" for day, edge in ((window.start, window.start), (window.last, window.end)) if edge.day != 1]
    return {**row, "status": "part of the month"} if row["month"] in cut and row["status"] == "complete" else row
