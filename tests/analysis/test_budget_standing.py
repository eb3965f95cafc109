from datetime import date
from decimal import Decimal

import pytest

from billing_assets.analysis.forecast.budgets import Standing
from billing_assets.analysis.forecast.month import Forecast, Outlook
from billing_assets.core.cost_model import Counting
from billing_assets.core.money import ZERO


@pytest.mark.parametrize(
    ("spent", "likely", "status"),
    [
        ("800", "1500.004", "ok"),
        ("800", "1500.005", "forecast_over"),
        ("1500.004", "1500.004", "ok"),
        ("1500.005", "1500.005", "over"),
    ],
)
def test_a_budget_alerts_only_on_an_excess_that_shows_in_cents(spent, likely, status):
    outlook = Outlook(*[Decimal(likely)] * 3)
    forecast = Forecast(Decimal(spent), ZERO, None, outlook, frozenset(), frozenset(), history_days=30)
    standing = Standing("assistant", Decimal(1500), date(2026, 6, 18), dict.fromkeys(Counting, forecast))
    assert (standing.status, standing.alert() is None) == (status, status == "ok")


@pytest.mark.parametrize(
    ("spent", "lines"),
    [
        (Decimal(1600), ["Spent through 2026-06-30: $1,600.00."]),
        (None, ["No day of the month has arrived yet, so this rests on the weeks before.", "Forecast: $1,600.00"]),
    ],
)
def test_a_budget_s_alert_gives_no_forecast_of_a_settled_month_and_no_spend_of_an_unknown_one(spent, lines):
    forecast = Forecast(spent, ZERO, None, Outlook(*[Decimal(1600)] * 3), frozenset(), frozenset(), history_days=30)
    alert = Standing("assistant", Decimal(1500), date(2026, 6, 30), dict.fromkeys(Counting, forecast)).alert()
    assert [line.partition(" (")[0] for line in alert.lines] == lines
