"""Bills whose measures differ, through the real reports."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from billing_assets import cost_frame
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.reports import daily, monthly, overview, slices, top_drivers
from billing_assets.reports.first_look import summarize
from billing_assets.reports.markdown import markdown
from tests.connector.exports import as_csv, as_jsonl, at, days, gcp_row, june
from tests.harness import Site

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unpublished")]

JUNE = Window.month_of(june(1))
SETTINGS = """
start_date = 2026-05-01
sources.gcp.path = "gcp.jsonl"
sources.aws = { type = "focus", path = "aws.csv" }
fixed_fees = [{ vendor = "vanta", amount = 3650, every = "year", from = 2026-03-01 }]
rules = [{ name = "aws", match = { vendor = "aws" }, set = { env = "prod", app = "search" } }]
"""


def on_credits(day, cost, discount):
    credits = [
        {"amount": -discount, "type": "COMMITTED_USAGE_DISCOUNT"},
        {"amount": discount - cost, "type": "PROMOTION"},
    ]
    return gcp_row(day, cost, credits=credits)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """In June, credits pay all $21,057 of GCP, which was $500 a day in May. AWS is $20 a day, and Vanta $10."""
    site = Site(tmp_path_factory.mktemp("credits"), at(40))
    usage = [on_credits(day, 700 if day > 0 else 500, 100) for day in range(-30, 39) if day != 30]
    site.write("gcp.jsonl", as_jsonl([*usage, on_credits(30, 757, 200)]))
    site.write("aws.csv", as_csv(days(-30, 39, 20)))
    site.configure(SETTINGS).load()
    return site


def build(site, module, window=JUNE, **options):
    with site.project.reader() as reader:
        return module.build(reader, site.project, window, **options)


def rows(report, key):
    return next(section.rows for section in report.sections if section.key == key)


@pytest.mark.parametrize(
    ("module", "key"), [(daily, "by_vendor"), (monthly, "by_vendor"), (top_drivers, "drivers"), (overview, "vendors")]
)
class TestAVendorThatCreditsPayFor:
    def test_it_is_ranked_first_and_shown_beside_its_bill_of_nothing(self, built, module, key):
        report = build(built, module)
        gcp, aws, vanta = rows(report, key)
        amounts = [
            gcp[name] for name in ("cost_usd", "underlying_cost_usd", "promotional_credit_usd", "gross_cost_usd")
        ]
        assert (gcp["vendor"], amounts) == ("gcp", [0, 17957, -17957, 21057])
        assert (aws["cost_usd"], vanta["cost_usd"], vanta["estimated_underlying_usd"]) == (600, 0, 300)
        assert "| $17,957.00 | $0.00 | $0.00 | $0.00 | `credits` |" in markdown(report)
        assert "gcp, $17,957.00 paid by promotional credits; vanta, $300.00 paid on other days" in " ".join(
            report.notes
        )

    def test_a_chosen_measure_ranks_and_is_shown_alone(self, built, module, key):
        report = build(built, module, measure=Counting.AMORTIZED)
        assert [row["vendor"] for row in rows(report, key)] == ["aws", "vanta", "gcp"]
        assert rows(report, key)[1]["estimated_amortized_usd"] == 300
        assert "| Amortized |" in markdown(report) and "| Billed |" not in markdown(report)


def test_the_drivers_billed_share_and_change_keep_their_meaning(built):
    where = "as_of_date = date '2026-06-30' and vendor = 'gcp'"
    [gcp] = built.rows("billing_marts.top_cost_drivers_30d", "*", where, "as_of_date")
    assert (gcp["cost_rank"], gcp["share"], gcp["previous_cost_usd"], gcp["change_usd"]) == (1, 0, 0, 0)
    assert (gcp["previous_underlying_cost_usd"], gcp["underlying_change_usd"]) == (12000, 5957)
    assert gcp["underlying_share"] == round(Decimal(17957) / 18857, 9)


def test_the_trend_and_the_month_so_far_hold_every_measure(built):
    where = "as_of_date = date '2026-06-07'"
    [gcp] = built.rows("billing_marts.cost_trend_rolling_7d", "*", f"{where} and vendor = 'gcp'", "as_of_date")
    averages = ("daily_average_usd", "underlying_daily_average_usd", "previous_underlying_daily_average_usd")
    assert [gcp[name] for name in averages] == [0, 600, 400]
    [app] = built.rows("billing_marts.monthly_cost_by_app", "*", f"{where} and app = 'unattributed'", "as_of_date")
    assert [app[each.column] for each in Counting] == [0, 70, 4270, 4900]


def test_the_overview_counts_its_change_and_running_total_in_every_measure(built):
    report = build(built, overview, Window.ending(june(10), 10))
    [total] = rows(report, "total")
    assert (total["change_usd"], total["underlying_change_usd"]) == (0, 2000)
    assert (total["unattributed_cost_usd"], total["unattributed_underlying_cost_usd"]) == (0, 6100)
    last = rows(report, "days")[-1]
    assert (last["mtd_cost_usd"], last["mtd_underlying_cost_usd"]) == (200, 6300)


def test_the_summary_and_a_frame_lead_with_underlying_cost(built):
    with built.project.reader() as reader:
        assert rows(summarize(reader, built.project), "by_vendor")[0]["vendor"] == "gcp"
    frames = [
        cost_frame(JUNE.start, JUNE.last, period="all", measure=m, config=built.project) for m in (None, "billed")
    ]
    assert [frame["vendor"][0] for frame in frames] == ["gcp", "aws"]
    assert [frame["underlying_cost_usd"].sum() for frame in frames] == [18857] * 2


def test_a_vendor_that_was_paid_ahead_is_not_taken_for_a_mistyped_filter(built):
    with built.project.reader() as reader:
        report = slices.build(reader, built.project, JUNE, [], {"vendor": "vanta"})
    assert report.notes == ["Billed cost differs from underlying cost by prepayments: $300.00 paid on other days."]


def test_the_command_takes_a_measure_and_refuses_an_unknown_one(built):
    command = ("report", "top-drivers", "--to", "2026-06-30", "--format", "json", "--measure")
    first = json.loads(built.cli(*command, "billed").stdout)["rows"][0]
    assert (first["cost_rank"], first["vendor"], first["underlying_cost_usd"]) == (1, "aws", "600.000000000")
    refusal = built.cli(*command, "net")
    assert refusal.returncode == 2 and "underlying" in refusal.stderr


def test_only_an_effective_cost_that_nothing_explains_gets_a_note(site, reference):
    files = ("focus_1_0_real", "focus_1_2_synthetic_azure", "focus_1_3_synthetic_aws")
    sources = [f"sources.{name} = {{ type = 'focus', path = '{reference}/data/focus/{name}.csv' }}" for name in files]
    site.now = datetime(2026, 6, 1, tzinfo=UTC)
    site.configure("\n".join(["start_date = 2024-09-01", *sources])).load()
    real, synthetic = (build(site, monthly, Window.month_of(day)) for day in (date(2024, 9, 1), date(2026, 5, 1)))
    aws = rows(real, "by_vendor")[0]
    assert (round(aws["cost_usd"], 2), aws["amortized_cost_usd"]) == (Decimal("14.18"), 13)
    assert "from aws is far from the provider's own amortized cost (EffectiveCost), which is $1.18 lower" in " ".join(
        real.notes
    )
    assert "prepa" not in markdown(real) and "other days" not in markdown(real)
    assert "prepayments: aws" in " ".join(synthetic.notes) and "explain" not in markdown(synthetic)


def test_the_sample_company_has_no_unexplained_cost(demo):
    text = markdown(build(demo, monthly, demo.project.history))
    assert "promotional credits and prepayments" in text and "explain" not in text
