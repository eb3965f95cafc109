from decimal import Decimal

import pytest

from billing_assets.core.days import DAY, Window
from billing_assets.reports import forecast

FIGMA = """
start_date = 2026-06-01
[[fixed_fees]]
vendor = "Figma"
monthly_usd = 100
from = 2026-05-01
"""
NOTION = '[[fixed_fees]]\nvendor = "notion"\nmonthly_usd = 30\nfrom = 2026-06-11\nto = 2026-06-20\n'
JUNE = "usage_date < date '2026-07-01'"


@pytest.mark.slow
@pytest.mark.lean
def test_a_fee_sums_to_its_month_exactly_and_goes_when_it_is_removed(site):
    site.configure(FIGMA + NOTION).load()
    assert site.total(where=f"vendor = 'figma' and {JUNE}") == Decimal(100)
    assert site.total("billing_marts.daily_cost_by_vendor", "vendor = 'notion'") == Decimal(10)

    site.configure(FIGMA).load()
    assert site.total("billing_marts.daily_cost_by_vendor", JUNE) == Decimal(100)
    assert site.build() == []


@pytest.mark.slow
@pytest.mark.lean
def test_an_edited_fee_holds_for_every_day_after_a_run_of_only_some(site):
    assert site.configure(FIGMA).ingest() == {}
    site.configure(FIGMA.replace("100", "200")).load(Window.ending(site.now.date(), 2))
    assert site.total(where=JUNE) == Decimal(200)


@pytest.mark.slow
@pytest.mark.lean
def test_no_forecast_or_budget_is_incomplete_for_a_fee_that_today_s_run_has_yet_to_load(site):
    def statuses_a_day_on():
        site.now += DAY
        site.build()
        site.check()
        with site.project.reader() as reader:
            rows = forecast.build(reader, site.project, site.project.history).rows
        return rows["total"][0]["status"], rows["budgets"][0]["status"]

    site.configure(f"{FIGMA}[[budgets]]\nname = 'all'\nmonthly_usd = 500").load()
    assert statuses_a_day_on() == ("unfinished", "ok")
    assert statuses_a_day_on() == ("incomplete", "incomplete")
