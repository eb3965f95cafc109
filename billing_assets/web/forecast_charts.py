"""The charts of what lies ahead: the months' cost, and the balance of a grant."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from billing_assets.core.money import ZERO, dollars, plain
from billing_assets.reports.report import json_value
from billing_assets.web.charts import PALETTE, RED, Chart, Row, Series, Trace, hover
from billing_assets.web.view import View

_BLUE, _GREEN = PALETTE[:2]
_PALE, _BAND, _INK = "#bcc7f3", "rgba(59, 91, 219, 0.12)", "#5b6678"


def month_start(row: Row) -> date:
    return date.fromisoformat(f"{row['month']}-01")


def months_ahead(totals: Sequence[Row], view: View) -> Chart | None:
    """A bar of what is spent and what is expected, with a whisker for the range. An unknown month has none."""
    known = [row for row in totals if view.amount(row, "forecast_usd") is not None]
    if not known:
        return None
    x = [str(month_start(row)) for row in known]
    low, likely, high = ([view.amount(row, f"forecast{end}_usd") for row in known] for end in ("_low", "", "_high"))
    spent = [view.amount(row, "mtd_cost_usd") or ZERO for row in known]
    estimated = [view.estimate(row) or ZERO for row in known]

    def bars(tops: Sequence[Decimal], bases: Sequence[Decimal], **marker: object) -> Trace:
        return {"type": "bar", "x": x, "y": _less(tops, bases), "marker": marker, "meta": {}, "hoverinfo": "skip"}

    def points(amounts: Sequence[Decimal], labels: Sequence[str], **marker: object) -> Trace:
        at = {"type": "scatter", "mode": "markers", "x": x, "y": list(map(plain, amounts)), "cliponaxis": False}
        return at | {"marker": marker, **hover(labels)}

    whiskers = {"array": _less(high, likely), "arrayminus": _less(likely, low), "color": _INK, "thickness": 1.2}
    data = [
        bars(spent, estimated, color=_BLUE),
        bars(estimated, [ZERO] * len(x), color=_BLUE, pattern={"shape": "/", "bgcolor": _BLUE, "fgcolor": "#fff"}),
        bars(likely, spent, color=_PALE),
        points(likely, [_label(row, view) for row in known], color=_INK, size=6) | {"error_y": whiskers},
    ]
    legend = [Series("Spent so far", _BLUE), Series("Expected", _PALE)]
    if any(view.adds_billed(row, "forecast_usd") for row in known):
        billed = [row["forecast_usd"] for row in known]
        data.append(
            points(
                billed, [f"Billed  <b>≈{dollars(each)}</b>" for each in billed], color=_GREEN, size=9, symbol="diamond"
            )
        )
        legend.append(Series("Billed forecast", _GREEN))
    if gaps := [month for month, row in zip(x, known, strict=True) if row["status"] == "incomplete"]:
        flags = points([ZERO] * len(gaps), [], color=RED, size=9, symbol="triangle-up")
        data.append(flags | {"x": gaps, "hoverinfo": "skip"})
    axis = {"tickvals": x[:: 1 + len(x) // 7], "tickformat": "%b<br>%Y", "hoverformat": "%B %Y"}
    return Chart(data, legend, {"barmode": "stack", "xaxis": axis})


def _less(amounts: Sequence[Decimal], others: Sequence[Decimal]) -> list[str]:
    return [plain(amount - other) for amount, other in zip(amounts, others, strict=True)]


def _label(row: Row, view: View) -> str:
    low, likely, high = (dollars(view.amount(row, f"forecast{end}_usd")) for end in ("_low", "", "_high"))
    spread = f", likely {low} to {high}" if low != high else ""
    return f"Forecast  <b>≈{likely}</b>{spread}{', incomplete' if row['status'] == 'incomplete' else ''}"


def burn_down(grant: Row, grants: Sequence[Row], balances: Sequence[Row]) -> Chart | None:
    """The balance by day, dotted where it is only an upper bound, and a straight line on to its likely end."""
    days = [
        row
        for row in balances
        if (row["vendor"], row["name"]) == (grant["vendor"], grant["name"]) and row["status"] != "not_started"
    ]
    if grant["remaining_usd"] is None or not days:
        return None
    is_sure = [not (row["unloaded_days"] or row["missing_days"]) for row in days]
    left = [json_value(row["remaining_usd"]) for row in days]
    labels = [
        f"{'Left' if sure else 'At most'}  <b>{dollars(row['remaining_usd'])}</b>"
        for row, sure in zip(days, is_sure, strict=True)
    ]
    line = {"type": "scatter", "mode": "lines", "x": [str(row["as_of_date"]) for row in days]}
    certain = [amount if sure else None for amount, sure in zip(left, is_sure, strict=True)]
    data: list[Trace] = [
        line | {"y": left, "line": {"color": _BLUE, "dash": "dot"}, **hover(labels)},
        line | {"y": certain, "line": {"color": _BLUE, "width": 2.5}, "hoverinfo": "skip"},
    ]
    if grant["status"] == "active" and grant["ends_on"] and grant["daily_use_usd"] is not None:
        data += _projection(grant, grants)
    span = (grant["ends_on"] or grant["as_of_date"]) - days[0]["as_of_date"]
    return Chart(data, layout={"xaxis": {"tickformat": "%b %Y"} if span.days > 180 else {}})


def _projection(grant: Row, grants: Sequence[Row]) -> list[Trace]:
    # A vendor's grants are drawn on one after another.
    ends = (each["ends_on"] for each in grants if each["vendor"] == grant["vendor"] and each["ends_on"])
    waits_until = max([grant["as_of_date"], *(day for day in ends if day < grant["ends_on"])])
    left, unused = grant["remaining_usd"], grant["expires_unused_usd"] or ZERO
    x, y = (
        [str(grant["as_of_date"]), str(waits_until), str(grant["ends_on"])],
        [plain(left), plain(left), plain(unused)],
    )
    label = "Likely to run out" if grant["runs_out_on"] else f"Expires, with about <b>{dollars(unused)}</b> unused"
    line = {"type": "scatter", "mode": "lines", "hoverinfo": "skip"}
    end = {"type": "scatter", "mode": "markers", "marker": {"color": _BLUE, "size": 8, "symbol": "circle-open"}}
    data: list[Trace] = [
        line | {"x": x, "y": y, "line": {"color": _BLUE, "width": 1.5, "dash": "dash"}},
        end | {"x": x[-1:], "y": y[-1:], "cliponaxis": False, **hover([label])},
    ]
    if grant["runs_out_earliest"] and grant["runs_out_latest"]:
        corners = {"x": [x[1], str(grant["runs_out_earliest"]), str(grant["runs_out_latest"])], "y": [y[1], "0", "0"]}
        data.insert(0, line | corners | {"fill": "toself", "fillcolor": _BAND, "line": {"width": 0}})
    return data
