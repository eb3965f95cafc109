"""`/history`: any slice of cost over time, one click at a time down to a resource."""

from collections.abc import Callable, Mapping
from typing import Any

from billing_assets.alerts.incidents.causes import is_bigquery
from billing_assets.analysis.slicing import NONE
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.core.cost_model import LABEL_PREFIX
from billing_assets.core.days import Window
from billing_assets.reports import explain, history, top_drivers
from billing_assets.reports.facets import facets
from billing_assets.reports.incidents_of import incidents_of
from billing_assets.reports.measures import PART_MONTH
from billing_assets.reports.report import Report
from billing_assets.reports.values import MOST_VALUES, label_keys, stored_filters
from billing_assets.web import charts
from billing_assets.web.charts import Chart, Row, Series
from billing_assets.web.questions import HistoryQuestion, link
from billing_assets.web.reading import Reading
from billing_assets.web.view import View

_WAY_DOWN = ("vendor", "service", "resource_id", "sku")
_DRIVER = ("vendor", "service", "env", "app")
_REST = Series("Everything else", charts.GREY)


def gather(reading: Reading, question: HistoryQuestion) -> dict[str, Any]:
    reader, project, window = reading.basis
    filters, is_csv = stored_filters(*reading.basis, question.filters), question.format == "csv"
    dimension = question.group_by or next_level(filters)
    trend = history.trend(*reading.basis, question.period, dimension, filters, question.measure)
    rows = trend.rows
    view = View.of(question.measure, *rows.values())

    def narrowed(to: Mapping[str, str | None]) -> str:
        values = {name: value or NONE for name, value in to.items()}
        return link("/history", question.parameters, values, {"group_by": None})

    def drill(row: Row) -> str | None:
        return None if dimension in filters else narrowed({dimension: row[dimension]})

    incidents = incidents_of(*reading.basis, filters)
    chart = _chart(trend, question, dimension, drill, view)
    if question.period == "day":
        for day in sorted({each.first_day for each in incidents if each.first_day in window}):
            chart.mark(day, " incident ", "right" if (day - window.start).days < len(window) / 4 else "left")
    # Telling all resources apart is most of the work on a large bill, so it waits for a click or a service.
    with_resources = question.show_resources or is_csv or bool(filters.keys() & _WAY_DOWN[1:])
    baseline = explain.default_baseline(window)
    why = explain.build(
        *reading.basis, baseline, filters, most=10, measure=question.measure, with_resources=with_resources
    )
    # They are of 30 days, and beside other days would be a second answer.
    has_top = not filters and (is_csv or window == Window.ending(window.last, 30) & project.history)
    grouped = [row[dimension] or NONE for row in rows["groups"][:MOST_VALUES]]
    offered = facets(*reading.basis, filters)
    # Of whole months, so that one query serves many views.
    months = window.whole_months() & project.history
    labels = [LABEL_PREFIX + key for key in label_keys(reader, months)]
    return {
        "trend": trend,
        "why": why,
        "with_resources": with_resources,
        "baseline": baseline,
        "top": top_drivers.build(*reading.basis, 10, question.measure, with_change=is_csv) if has_top else None,
        "view": view,
        "chart": chart,
        "incidents": incidents,
        "is_bigquery": is_bigquery(filters.get("vendor", "gcp"), [filters.get("service", "")]),
        "dimension": dimension,
        "drill": drill,
        "step_link": lambda row: narrowed({name: row[name] for name in ("vendor", "service")}),
        "driver_link": lambda row: narrowed({name: row[name] for name in _DRIVER}),
        "filters": filters,
        "facets": offered | {dimension: offered.get(dimension, grouped)},
        "groupings": list(dict.fromkeys([*project.settings.groupable, *labels, dimension])),
        "label": history.label,
    }


def next_level(filters: Mapping[str, str]) -> str:
    """The dimension to group by when drilling down: one finer than the finest filter, as far as there is one."""
    depth = max((position + 1 for position, name in enumerate(_WAY_DOWN) if name in filters), default=0)
    return _WAY_DOWN[min(depth, len(_WAY_DOWN) - 1)]


def _chart(
    trend: Report, question: HistoryQuestion, dimension: str, drill: Callable[[Row], str | None], view: View
) -> Chart:
    rows = trend.rows
    drawn = {row[dimension] for row in rows["series"]}
    colors = iter(charts.PALETTE * len(drawn))
    series = {
        name: Series(name or NONE, "#5f6b7e" if name in (UNATTRIBUTED, None) else next(colors), drill(row))
        for row in rows["groups"]
        if (name := row[dimension]) in drawn
    }
    order = [*series.values(), *([_REST] if history.REST in drawn else [])]
    periods, when = rows["periods"], "usage_date"
    if question.period == "month":
        periods, when = list(map(_flag_part_month, periods)), "month"
    return charts.stacked(rows["series"], periods, when, lambda row: series.get(row[dimension], _REST), order, view)


def _flag_part_month(row: Row) -> Row:
    """Fade a month that is cut short, which would otherwise pass for a cheap one."""
    return {**row, "status": "part of the month"} if row[PART_MONTH.key] and row["status"] == "complete" else row
