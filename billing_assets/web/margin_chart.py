"""Margin by merchant, from the lowest to the highest."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from billing_assets.core.money import dollars, plain
from billing_assets.reports.margin.standing import EARNS, LOSES, PARTLY_INVOICED
from billing_assets.web.charts import GREY, PALETTE, RED, Chart, Row, Series, as_text, hover

_COLORS = {LOSES: RED, EARNS: PALETTE[1], PARTLY_INVOICED: GREY}
_BREAK = 12
"""How many bars wide the merchants that are left out are."""


def by_merchant(ranked: Sequence[Row]) -> Chart:
    """A bar for each. Where the list skips its middle, a break says how many merchants lie there."""
    places = [0]
    labels: list[dict[str, Any]] = []
    for before, row in pairwise(ranked):
        if skipped := row["rank"] - before["rank"] - 1:
            labels.append({"x": places[-1] + _BREAK / 2, "y": 0, "yanchor": "bottom", "text": f"{skipped:,}<br>more"})
        places.append(places[-1] + (_BREAK if skipped else 1))
    for end, side in {0: "left", len(ranked) - 1: "right"}.items():
        margin = ranked[end]["margin_usd"]
        at = {"x": places[end], "xanchor": side, "y": float(margin), "yanchor": "top" if margin < 0 else "bottom"}
        labels.append(at | {"text": as_text(ranked[end]["merchant_id"])})
    bars = {
        "type": "bar",
        "x": places,
        "y": [plain(row["margin_usd"]) for row in ranked],
        "marker": {"color": [_COLORS[row["standing"]] for row in ranked]},
        "meta": {},
        **hover(list(map(_label, ranked))),
    }
    names = {"tickvals": places, "ticktext": [as_text(row["merchant_id"]) for row in ranked]}
    axis = {"type": "linear", **names, "showticklabels": False, "range": [-0.6, places[-1] + 0.6]}
    standings = {row["standing"] for row in ranked}
    legend = [Series(name.capitalize(), color) for name, color in _COLORS.items() if name in standings]
    return Chart([bars], legend, {"xaxis": axis, "annotations": [each | {"showarrow": False} for each in labels]})


def _label(row: Row) -> str:
    cost = ("≈" if row["estimated_underlying_usd"] else "") + dollars(row["underlying_cost_usd"])
    return (
        f"<b>{dollars(row['margin_usd'])}</b>, {row['standing']}<br>{dollars(row['revenue_usd'])} less {cost} of cost"
    )
