"""Plotly figures as plain data. Amounts stay decimal text, and what people read of them is formatted here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from html import escape
from itertools import takewhile
from typing import Any

from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.core.money import ZERO, dollars, plain
from billing_assets.reports.report import json_value
from billing_assets.web.view import View

Row = Mapping[str, Any]
Trace = dict[str, Any]

PALETTE = ("#3b5bdb", "#12a594", "#f2994a", "#9c5bd1", "#3aa7e0", "#d6589f", "#8fb339", "#b08968")
GREY = "#a3adbd"
RED = "#c8372d"
_WARNING = {"color": RED, "size": 11}
FADED = 0.4
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Series:
    name: str
    color: str
    href: str | None = None


@dataclass
class Chart:
    data: list[Trace]
    legend: Sequence[Series] = ()
    layout: dict[str, Any] = field(default_factory=dict)

    @property
    def figure(self) -> dict[str, Any]:
        return {"data": self.data, "layout": self.layout}

    def mark(self, day: date, text: str, side: str = "left") -> None:
        """A line at the start of a day's bar, with its text on one side."""
        at = {"x0": _dawn(day), "x1": _dawn(day), "yref": "paper", "y0": 0, "y1": 1}
        anchor = "right" if side == "left" else "left"
        label = {"text": as_text(text), "textposition": "end", "textangle": 0, "xanchor": anchor, "yanchor": "top"}
        line = {"color": RED, "width": 1, "dash": "dot"}
        shape = {"type": "line", **at, "line": line, "label": label | {"font": _WARNING}}
        self.layout.setdefault("shapes", []).append(shape)

    def shade(self, days: Window, text: str) -> None:
        at = {"x0": _dawn(days.start), "x1": _dawn(days.end), "yref": "paper", "y0": 0, "y1": 1}
        label = {"text": as_text(text), "textposition": "top center", "font": _WARNING}
        shape = {"type": "rect", **at, "fillcolor": "rgba(200, 55, 45, 0.08)", "line": {"width": 0}, "label": label}
        self.layout.setdefault("shapes", []).append(shape)


def as_text(name: str) -> str:
    """Escape a label, since Plotly reads some HTML in them, links included."""
    return escape(name if len(name) <= _LONGEST_LABEL else f"…{name[-_LONGEST_LABEL:]}", quote=False)


def stacked(
    rows: Sequence[Row],
    periods: Sequence[Row],
    when: str,
    series_of: Callable[[Row], Series],
    order: Sequence[Series],
    view: View,
) -> Chart:
    """Estimates are hatched, periods that are not complete are faded, and one that lacks a source is flagged."""
    statuses = {row[when]: row["status"] for row in periods}
    # A period's total can be complete while its split among apps is not.
    statuses |= {row[when]: "incomplete" for row in rows if row["status"] == "incomplete"}
    parts: dict[tuple[Series, bool], list[tuple[Any, Decimal]]] = {}
    for row in rows:
        if row["cost_usd"] is not None:
            estimated = view.estimate(row)
            for is_estimate, amount in ((False, view.amount(row) - estimated), (True, estimated)):
                if amount:
                    parts.setdefault((series_of(row), is_estimate), []).append((row[when], amount))
    bars = [
        _bars(series, is_estimate, parts[series, is_estimate], statuses)
        for series in order
        for is_estimate in (False, True)
        if (series, is_estimate) in parts
    ]
    gaps = [json_value(period) for period, status in statuses.items() if status == "incomplete"]
    flags: Trace = {"type": "scatter", "mode": "markers", "x": gaps, "y": [0] * len(gaps), "hoverinfo": "skip"}
    flags |= {"marker": {"symbol": "triangle-up", "color": RED, "size": 9}, "cliponaxis": False}
    totals = {
        "type": "scatter",
        "mode": "markers",
        "marker": {"opacity": 0},
        "x": [json_value(row[when]) for row in periods],
        "y": [0] * len(periods),
        **hover(
            [f"<b>Total {dollars(view.amount(row))}</b>{_beside(row, view)}{caveat(row['status'])}" for row in periods]
        ),
    }
    axis = {"dtick": "M1" if len(periods) <= 12 else "M3", "tickformat": "%b %Y", "hoverformat": "%B %Y"}
    layout = {"barmode": "relative", "xaxis": axis if when == "month" else day_axis(periods)}
    return Chart([*bars, flags, totals], order, layout)


def _bars(series: Series, is_estimate: bool, points: list[tuple[Any, Decimal]], statuses: Mapping[Any, str]) -> Trace:
    opacity = [1 if statuses[x] == "complete" else FADED for x, _ in points]
    marker: dict[str, Any] = {"color": series.color, "opacity": opacity}
    if is_estimate:
        marker["pattern"] = {"shape": "/", "size": 5, "solidity": 0.3, "bgcolor": series.color, "fgcolor": "#fff"}
    name = as_text(series.name) + (", estimated" if is_estimate else "")
    return {
        "type": "bar",
        "x": [json_value(x) for x, _ in points],
        "y": [plain(amount) for _, amount in points],
        "marker": marker,
        "meta": {"href": series.href},
        **hover([f"{name}  <b>{dollars(amount)}</b>" for _, amount in points]),
    }


def month_so_far(
    month: Window, days: Sequence[Row], last_month: Sequence[Row], forecast: Row | None, view: View
) -> Chart:
    """Running totals. From the first day that is not complete, a line is dotted."""
    earlier = [
        {**row, "usage_date": month.start.replace(day=row["usage_date"].day)}
        for row in last_month
        if row["usage_date"].day <= len(month)
    ]
    name, name_before = f"{month.start:%B}", f"{month.start - DAY:%B}"
    data = [*_running(earlier, name_before, GREY, view), *_running(days, name, PALETTE[0], view)]
    legend = [Series(name, PALETTE[0]), Series(name_before, GREY)]
    if any(view.adds_billed(row, "mtd_cost_usd") for row in days):
        legend.append(Series(f"{name}, billed", PALETTE[1]))
        data += _running(days, legend[-1].name, legend[-1].color, View(Counting.BILLED))
    gaps = runs_of(row["usage_date"] for row in days if row["status"] == "incomplete")
    last_whole = max((row["usage_date"] for row in days if row["status"] == "complete"), default=date.min)
    lasting_gap = next((gap.start for gap in gaps if gap.start > last_whole), month.end)
    known = [row for row in days if row["mtd_cost_usd"] is not None and row["usage_date"] < lasting_gap]
    if forecast and view.amount(forecast, "forecast_usd") is not None:
        # The forecast fills a gap with its expected cost, so it sets out from before one that still lasts.
        start = known[-1]["usage_date"] if known else month.start - DAY
        data += _cone(start, view.amount(known[-1], "mtd_cost_usd") if known else ZERO, month.last, forecast, view)
    chart = Chart(data, legend, {"xaxis": _span(month)})
    for gap in gaps:
        chart.shade(gap, "incomplete")
    return chart


def _running(days: Sequence[Row], name: str, color: str, view: View) -> list[Trace]:
    settled = len(list(takewhile(lambda row: row["status"] == "complete", days)))
    worst, labels = "complete", []
    for row in days:
        # A running total carries every earlier day's gap.
        worst = worst if worst == "incomplete" or row["status"] == "complete" else row["status"]
        labels.append(f"{name}  <b>{dollars(view.amount(row, 'mtd_cost_usd'))}</b>{caveat(worst)}")
    x = [json_value(row["usage_date"]) for row in days]
    y = [json_value(view.amount(row, "mtd_cost_usd")) for row in days]
    line = {"type": "scatter", "mode": "lines" if len(days) > 1 else "markers", "marker": {"color": color}}
    return [
        line | {"x": x, "y": y, "line": {"color": color, "width": 2, "dash": "dot"}, **hover(labels)},
        line | {"x": x[:settled], "y": y[:settled], "line": {"color": color, "width": 2.5}, "hoverinfo": "skip"},
    ]


def _cone(day: date, spent: Decimal, month_end: date, forecast: Row, view: View) -> list[Trace]:
    start, end, so_far = str(day), str(month_end), plain(spent)
    low, middle, high = (view.amount(forecast, f"forecast{part}_usd") for part in ("_low", "", "_high"))
    shape = {"type": "scatter", "mode": "lines", "hoverinfo": "skip"}
    band = {"fill": "toself", "fillcolor": "rgba(59, 91, 219, 0.12)", "line": {"width": 0}}
    dashes = {"line": {"color": PALETTE[0], "width": 1.5, "dash": "dash"}}
    point = {"type": "scatter", "mode": "markers", "marker": {"color": PALETTE[0], "size": 8, "symbol": "circle-open"}}
    label = f"Forecast  <b>{dollars(middle)}</b>, likely {dollars(low)} to {dollars(high)}"
    return [
        shape | band | {"x": [start, end, end], "y": [so_far, json_value(high), json_value(low)]},
        shape | dashes | {"x": [start, end], "y": [so_far, plain(middle)]},
        point | {"x": [end], "y": [plain(middle)], **hover([label])},
    ]


def unit_cost(days: Sequence[Row], unit: str, color: str, view: View) -> Chart:
    """A day with no value is a gap in the line, and one that awaits a bill is dotted."""
    labels = [
        f"<b>{dollars(view.amount(row, 'cost_per_unit_usd'))}</b> per {as_text(unit)}"
        + _beside(row, view, "cost_per_unit_usd")
        + (", partly estimated" if view.estimate(row) else "")
        + ("" if row["is_complete"] else caveat("unfinished"))
        for row in days
    ]
    values = [json_value(view.amount(row, "cost_per_unit_usd")) for row in days]
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": [str(row["usage_date"]) for row in days],
        "y": [value if row["is_complete"] else None for row, value in zip(days, values, strict=True)],
        "line": {"color": color, "width": 2},
        "marker": {"size": 4 if len(days) < 100 else 2},
        **hover(labels),
    }
    awaiting = [None if row["is_complete"] else value for row, value in zip(days, values, strict=True)]
    dotted = line | {"y": awaiting, "line": {"color": color, "width": 2, "dash": "dot"}, "opacity": FADED}
    return Chart([line, *([dotted] if any(awaiting) else [])], layout={"xaxis": day_axis(days)})


def day_axis(rows: Sequence[Row]) -> dict[str, Any]:
    return _span(Window.spanning(row["usage_date"] for row in rows)) if rows else {}


def _span(days: Window) -> dict[str, Any]:
    axis: dict[str, Any] = {"range": [_dawn(days.start), _dawn(days.end)]}
    if len(days) <= 4:
        axis["dtick"] = DAY.total_seconds() * 1000  # Left alone, Plotly would put ticks between the days.
    elif len(days) > 180:
        axis["tickformat"] = "%b %Y"
    return axis


def _dawn(day: date) -> str:
    """Where a day's bar begins: Plotly centres it on midnight."""
    return f"{day - DAY} 12:00"


def _beside(row: Row, view: View, key: str = "cost_usd") -> str:
    return f" underlying, {dollars(row[key])} billed" if view.adds_billed(row, key) else ""


def caveat(status: str) -> str:
    return "" if status == "complete" else f", {status}"


def hover(labels: Sequence[str]) -> Trace:
    return {"hovertext": labels, "hoverinfo": "x+text"}
