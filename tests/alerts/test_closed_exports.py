"""An export that stopped and is then listed as closed, through real dbt."""

from datetime import date, timedelta

import pytest

from billing_assets.core.days import DAY, Window, midnight
from billing_assets.reports import savings
from tests.analysis.savings.test_savings_report import as_csv, focus

pytestmark = pytest.mark.lean

START, STOP = date(2026, 5, 4), date(2026, 6, 8)
SETTINGS = f"""
start_date = {START}
rules = [{{ name = "all", set = {{ env = "staging", app = "web" }} }}]
[sources.focus]
path = "in"
"""


def deliver(site, today):
    site.now = midnight(today) + timedelta(hours=12)
    lives = (focus(day, "Acme", "Machines", 200, "shop") for day in Window(START, today))
    site.write("in/shop/costs.csv", as_csv(lives))
    costs = {day: 300 if day >= STOP - 3 * DAY else 70 for day in Window(START, STOP)}
    stops = (focus(day, "Acme", "Machines", usd, "batch", BillingAccountId="222") for day, usd in costs.items())
    site.write("in/batch/costs.csv", as_csv(stops))
    assert site.run() == {}


def test_closing_an_export_resolves_no_incident_and_is_no_fall_or_saving(site):
    deliver(site.configure(SETTINGS), STOP)
    deliver(site.configure(f'{SETTINGS}closed_accounts = ["222"]'), STOP + 14 * DAY)
    [title] = (alert["title"] for alert in site.alerts())
    assert title.startswith("acme cost in staging is up")
    with site.project.reader() as reader:
        standing, realised = savings.build(reader, site.project, site.project.history).sections
    assert ([row["subject"] for row in standing.rows], realised.rows) == (["acme Machines in staging (shop)"], [])


def test_closing_a_small_export_hides_no_rise_in_the_rest(site):
    today = STOP + 5 * DAY
    site.now = midnight(today) + timedelta(hours=12)
    lives = (focus(day, "Acme", "Machines", 400 if day > STOP else 200, "shop") for day in Window(START, today))
    stops = (focus(day, "Acme", "Machines", 5, "sandbox", BillingAccountId="222") for day in Window(START, STOP))
    site.configure(f'{SETTINGS}closed_accounts = ["222"]').write("in/shop/costs.csv", as_csv(lives))
    site.write("in/sandbox/costs.csv", as_csv(stops))
    assert site.run() == {}
    assert [alert["title"].partition(":")[0] for alert in site.alerts()] == ["acme cost in staging is up"]
