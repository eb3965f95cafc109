"""A prepayment is billed on its day and amortized over those that it buys, however far they reach."""

import re
import shutil
from datetime import date
from decimal import Decimal
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import BuildError, SettingsError
from billing_assets.pipeline.build import dbt_command
from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER
from billing_assets.pipeline.planner.plan import Step
from tests import harness
from tests.connector.exports import FOCUS, as_csv, at, days, focus_row, june
from tests.harness import Site

pytestmark = [pytest.mark.slow, pytest.mark.lean, pytest.mark.usefixtures("unpublished")]

FACT = "billing_norm.fact_cost_line_items"
VENDORS = "billing_marts.daily_cost_by_vendor"
MEASURES = ("cost_usd", "amortized_cost_usd", "underlying_cost_usd")
SPLIT = '[[rules]]\nname = "thirds"\nsplit = { app = { a = 1, b = 1, c = 1 } }\n'
EUROS = '[[currency_rates]]\ncurrency = "EUR"\nper_usd = 0.87\n'


def purchase(day, length, cost, **columns):
    end = f"{june(day + length)}T00:00:00Z"
    paid = {"ChargeCategory": "Purchase", "ChargePeriodEnd": end, "EffectiveCost": cost, "ServiceName": "Plan"}
    return focus_row(day, cost, **paid | columns)


def measures(site, where="true", table=VENDORS):
    [row] = site.rows(table, ", ".join(f"sum({name}) as {name}" for name in MEASURES), where)
    return tuple(row.values())


def test_a_yearly_plan_with_start_up_credit_is_counted_three_ways(site):
    site.now, site.lean = at(367), False  # so that the tests of every mart see a prepayment
    site.write("in/a.csv", as_csv([purchase(1, 365, 1200), purchase(1, 365, -300, ChargeCategory="Credit")]))
    site.configure(FOCUS).load()
    assert measures(site) == (900, 900, 1200)
    assert measures(site, f"usage_date = date '{june(1)}'") == (900, Decimal("2.465753425"), Decimal("3.287671233"))
    assert site.total(FACT, "paid_on is not null") == 0
    assert site.rows(FACT, "max(usage_date) as day") == [{"day": june(365)}]


@settings(max_examples=3, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(st.integers(1, 60), st.integers(2, 200), st.decimals(-(10**6), 10**6, places=9), st.booleans()),
        min_size=25,
        max_size=25,
    ),
    st.integers(61, 200),
)
def test_each_prepayments_days_sum_exactly_to_it(tmp_path, plans, interrupted):
    site = Site(Path(mkdtemp(dir=tmp_path)), at(interrupted), lean=True).configure(FOCUS + SPLIT + EUROS)
    rows = [
        purchase(day, length, f"{cost:f}", ResourceId=n, BillingCurrency="EUR" if in_euros else "USD")
        for n, (day, length, cost, in_euros) in enumerate(plans)
    ]
    site.write("in/a.csv", as_csv(rows))
    site.load()
    site.now = at(262)
    site.load()
    sums = ", ".join(f"sum({name}) as {name}" for name in MEASURES)
    found = site.query(f"select resource_id, {sums} from billing_marts.daily_cost_by_resource group by 1")
    assert len(found) == len(plans)
    for row in found:
        *_, cost, in_euros = plans[int(row["resource_id"])]
        assert row["cost_usd"] == row["amortized_cost_usd"] == row["underlying_cost_usd"]
        assert abs(row["cost_usd"] - cost / (Decimal("0.87") if in_euros else 1)) < Decimal("1e-9")


def test_a_prepayment_reaches_past_the_planners_two_months_and_a_daily_run_builds_one_day(site):
    site.now = at(200)
    site.write("in/june.csv", as_csv([purchase(1, 365, 365), *days(1, 30)]))
    site.configure(FOCUS).load()
    site.now = at(201)
    assert site.ingest() == {}
    assert site.build() == [Step(Window.ending(june(201), 1))]
    assert measures(site, "service = 'Plan'", FACT) == (365, 201, 201)

    site.write("in/june.csv", as_csv([purchase(1, 365, 730), *days(1, 30)]))
    site.load()
    assert measures(site, "service = 'Plan'", FACT) == (730, 402, 402)

    site.now += DAY / 24
    site.write("in/june.csv", as_csv([purchase(1, 1, 730), *days(1, 30)]))
    site.load()
    assert measures(site, f"usage_date > date '{june(30)}' and cost_usd + underlying_cost_usd != 0") == (None,) * 3
    assert site.build() == []


def test_a_prepayment_from_before_start_date_has_its_later_days_once(site):
    site.now = at(10)
    january = [purchase(-140, 365, 365), *days(-140, -130, 7)]
    site.write("in/january.csv", as_csv(january))
    site.write("in/june.csv", as_csv(days(1, 9)))
    site.configure(FOCUS).load()
    assert measures(site) == (9, 19, 19)
    assert site.rows(FACT, "min(usage_date) as day") == [{"day": june(1)}]
    assert site.check()["reconciliation"].passed

    site.configure(FOCUS + '[sources.again]\ntype = "focus"\npath = "in/*.csv"\n').load()
    assert measures(site) == (9, 19, 19)

    site.now += DAY / 24
    site.write("in/january.csv", as_csv([purchase(-140, 365, 730), *january[1:]]))
    site.load()
    assert measures(site) == (9, 29, 29)

    site.configure(FOCUS.replace("2026-06-01", "2026-06-06")).load()
    assert measures(site) == (4, 14, 14)


def test_a_months_usage_tax_and_credit_so_far_stay_on_their_day(site):
    rows = [purchase(1, 30, 30, ChargeCategory=kind) for kind in ("Usage", "Tax", "Credit")]
    site.write("in/a.csv", as_csv(rows))
    site.configure(FOCUS).load()
    assert site.rows(FACT, "distinct usage_date, period_days") == [{"usage_date": june(1), "period_days": 30}]


YEARLY = """
start_date = 2026-06-01
[[fixed_fees]]
vendor = "vanta"
amount = 12000
every = "year"
from = 2024-07-01
"""


def test_a_yearly_fee_is_billed_on_its_anniversary_and_goes_when_it_is_removed(site):
    figma = '[[fixed_fees]]\nvendor = "figma"\namount = 87\ncurrency = "eur"\nevery = "month"\nfrom = 2026-01-01\n'
    site.configure(YEARLY + figma + EUROS).load()
    june_only, vanta = "usage_date < date '2026-07-01'", "vendor = 'vanta'"
    assert measures(site, f"{vanta} and {june_only}") == (0, Decimal("986.301369863"), Decimal("986.301369863"))
    assert site.rows(VENDORS, "usage_date, cost_usd", f"{vanta} and cost_usd != 0") == [
        {"usage_date": date(2026, 7, 1), "cost_usd": 12000}
    ]
    assert site.total(VENDORS, vanta, "estimated_underlying_usd") == measures(site, vanta)[2]
    assert round(site.total(VENDORS, f"vendor = 'figma' and {june_only}"), 6) == 100

    site.configure("start_date = 2026-06-01\n" + figma + EUROS).load()
    assert measures(site, vanta) == (0, 0, 0)


def test_a_fee_in_a_currency_without_a_rate_fails_its_own_source(site):
    errors = site.configure(YEARLY + 'currency = "GBP"').ingest()
    assert 'currency = "GBP", per_usd and from = 2025-07-01' in errors["fixed_fees"]


def test_a_yearly_fee_that_ends_on_its_anniversary_is_refused(site):
    with pytest.raises(SettingsError, match="another year would be billed; write 2026-06-30"):
        site.configure(YEARLY + "to = 2026-07-01").ingest()


def test_a_run_of_some_days_has_the_prepayments_that_buy_them_and_no_others(site):
    site.now, some_days = at(30), Window.inclusive(june(5), june(29))
    fee = '[[fixed_fees]]\nvendor = "vanta"\namount = 3650\nevery = "year"\nfrom = '
    site.write("in/a.csv", as_csv([purchase(-40, 365, 365), purchase(2, 365, 730), *days(1, 29, 0)]))
    site.configure(f"{FOCUS}{fee}2026-03-01").load(some_days)
    within_them = f"usage_date between '{june(5)}' and '{june(29)}'"
    assert measures(site, within_them)[2] == 25 * (1 + 2 + 10)
    site.configure(f"{FOCUS}{fee}2026-06-10").load(some_days)
    assert measures(site, within_them)[2] == 25 * (1 + 2) + 20 * 10


def test_doubt_about_a_prepayment_before_start_date_is_doubt_about_its_days(site):
    site.now = at(10)
    usage = days(-60, -31, 10)
    site.write("in/april.csv", as_csv([*usage, purchase(-50, 365, 3650)]))
    site.write("in/june.csv", as_csv(days(1, 9)))
    assert site.configure(FOCUS).run() == {}
    site.now += DAY / 24
    site.write("in/april.csv", as_csv(usage))
    assert site.run() == {}
    assert site.rows("billing_marts.daily_source_status", "distinct status") == [{"status": "missing"}]
    [held] = (found for alert in site.alerts() for found in re.findall(r'accept = \S+"\]', alert["body"]))
    site.configure(FOCUS + held).load()
    assert measures(site) == (9, 9, 9)


def test_a_build_whose_shares_do_not_add_up_is_stopped(site, tmp_path, monkeypatch):
    folder = shutil.copytree(DBT_FOLDER, tmp_path / "dbt", ignore=shutil.ignore_patterns("target", "logs"))
    model = folder / "models/norm/fact_cost_line_items.sql"
    model.write_text(model.read_text().replace("days.day >= usage_date", "days.day > usage_date"))
    monkeypatch.setattr(dbt_command, "DBT_FOLDER", folder)
    monkeypatch.setattr(harness, "_manifests", {})
    with pytest.raises(BuildError, match=r"every_prepayment_is_spread_exactly failed.*2026-07-01"):
        site.configure(YEARLY).load()
