from datetime import date
from decimal import Decimal

import pytest

from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.web import charts
from billing_assets.web.view import View

JUNE = Window.month_of(date(2026, 6, 1))
FORECAST = dict.fromkeys(("forecast_low_usd", "forecast_usd", "forecast_high_usd"), Decimal(30))


@pytest.mark.parametrize(
    ("gap", "sets_out"), [(range(1, 4), "2026-06-10"), (range(7, 11), "2026-06-06")], ids=["past", "lasting"]
)
def test_a_gap_is_shaded_and_the_forecast_sets_out_before_it_only_while_it_lasts(gap, sets_out):
    days = [
        {"usage_date": date(2026, 6, n), "mtd_cost_usd": Decimal(n), "status": "incomplete" if n in gap else "complete"}
        for n in range(1, 11)
    ]
    chart = charts.month_so_far(JUNE, days, [], FORECAST, View(Counting.BILLED))
    [cone] = [trace for trace in chart.data if trace.get("fill")]
    [shade] = chart.layout["shapes"]
    assert (cone["x"][0], shade["x1"]) == (sets_out, f"2026-06-{gap[-1]:02} 12:00")
