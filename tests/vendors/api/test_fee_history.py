"""Cloudflare's fees from before the first run are unknown, so those after it are no rise."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from billing_assets.analysis.anomalies.reading import _spans
from billing_assets.analysis.completeness.days import read_first_loads
from billing_assets.checks import budgets
from billing_assets.checks.runner import run_checks
from billing_assets.demo.cloudflare import subscription
from billing_assets.reports import daily, explain, forecast, monthly, overview, reconciliation, top_drivers, unit_costs
from tests.analysis.attribution.scenario import event, jsonl, section, toml
from tests.harness import Site
from tests.vendors.api.network import Network, day, days

MONTHLY = subscription("monthly", 200, days((7, 14), (8, 13)))
YEARLY = subscription("yearly", 240, days((1, 1), (12, 31)))


def watched_from(site):
    assert site.ingest() == {}
    with site.project.reader() as reader:
        [span] = _spans(site.project, read_first_loads(reader))
    return span.fees_from


def test_a_yearly_plan_does_not_make_a_monthly_ones_first_known_period_look_new(network):
    network.add("cloudflare", subscriptions=[YEARLY, MONTHLY])
    assert watched_from(network.site) == day(7, 14)


def test_a_plan_bought_after_the_first_run_is_new(network):
    api = network.add("cloudflare")
    network.site.now = datetime(2026, 7, 10, tzinfo=UTC)
    assert watched_from(network.site) == day(6, 1)
    network.site.now, api.subscriptions = datetime(2026, 7, 20, tzinfo=UTC), [MONTHLY]
    assert watched_from(network.site) == day(6, 1)


TYPED = "[[fixed_fees]]\nvendor = 'cloudflare'\nmonthly_usd = {}\nfrom = 2026-05-01\n{}"
METRICS = toml("unit_metrics", {"name": "all"}, {"name": "figma", "cost": {"vendor": "figma"}})
BUDGETS = toml("budgets", {"name": "tight", "monthly_usd": 200}, {"name": "roomy", "monthly_usd": 900})


@pytest.fixture(scope="module", params=["unknown", "typed", "none", "another fee"])
def built(request, tmp_path_factory):
    """A dollar of usage a day since May, and a plan whose first known period began on 14 July."""
    network = Network(Site(tmp_path_factory.mktemp("fees")), "2026-05-01")
    network.add("cloudflare", subscriptions=[MONTHLY])
    until = "to = 2026-07-13"
    typed = {"typed": TYPED.format(180, until), "none": TYPED.format(0, until), "another fee": TYPED.format(3, "")}
    network.configure(f"events.path = 'events'\n{typed.get(request.param, '')}\n{METRICS}\n{BUDGETS}")
    network.site.write("events/all.jsonl", jsonl(event(number, merchant_id="m") for number in range(-30, 51)))
    network.site.load()
    return network.site, request.param in ("typed", "none")


def report(site, module, *windows):
    with site.project.reader() as reader:
        return module.build(reader, site.project, *windows)


@pytest.mark.slow
class TestOnABuiltBill:
    def test_days_without_their_fees_are_incomplete_until_those_are_typed_in(self, built):
        site, is_typed = built
        found = report(site, daily, days((7, 13), (7, 14)))
        statuses = [row["status"] for row in section(found, "by_day")]
        assert statuses == ["complete" if is_typed else "incomplete", "complete"]
        gaps = [note for note in found.notes if note.startswith("Incomplete")]
        assert ["plan fees for 2026-07-13." in note for note in gaps] == ([] if is_typed else [True])

    @pytest.mark.parametrize(
        ("mart", "column"),
        [
            *((mart, "usage_date") for mart in ("daily_cost_by_vendor", "daily_cost_by_merchant")),
            *(
                (mart, "as_of_date")
                for mart in ("monthly_cost_by_app", "cost_trend_rolling_7d", "top_cost_drivers_30d")
            ),
        ],
    )
    def test_the_marts_call_them_incomplete_too(self, built, mart, column):
        site, is_typed = built
        rows = site.rows(f"billing_marts.{mart}", "is_complete", f"{column} = date '2026-07-13'", day=column)
        assert {row["is_complete"] for row in rows} == {is_typed}

    def test_a_budget_that_unknown_fees_could_break_is_incomplete(self, built):
        site, is_typed = built
        list(run_checks(site.project, [budgets.CHECK], days((7, 20), (7, 20))))
        rows = {row["budget"]: row for row in section(report(site, forecast, days((7, 1), (7, 20))), "budgets")}
        assert (rows["roomy"]["status"], rows["roomy"]["missing_days"]) == (
            ("ok", 0) if is_typed else ("incomplete", 13)
        )
        # July comes to $147 without the fees of its first 13 days, and to $223 with them at $180 a month.
        typed_usd = site.project.settings.fixed_fees and site.project.settings.fixed_fees[0]["monthly_usd"]
        assert rows["tight"]["status"] == ("incomplete" if not is_typed else "forecast_over" if typed_usd else "ok")

    @pytest.mark.parametrize("module", [monthly, reconciliation, top_drivers, overview, forecast, unit_costs])
    def test_each_report_marks_its_total_and_says_what_to_do(self, built, module):
        site, is_typed = built
        found = report(site, module, days((7, 1), (7, 16)))
        assert any("[[fixed_fees]]" in note for note in found.notes) is not is_typed
        assert any("incomplete" in row["status"] for row in found.sections[0].rows) is not is_typed

    def test_unit_costs_are_incomplete_only_where_the_fees_could_count(self, built):
        site, is_typed = built
        found = report(site, unit_costs, days((6, 1), (6, 30)))
        whole = section(found, "monthly")[0]
        assert (whole["is_complete"], whole["status"] == "complete") == (is_typed, is_typed)
        assert whole["cost_per_unit_usd"] >= 1
        assert [row["is_complete"] for row in section(found, "merchants")] == [is_typed]
        marked = {row["metric"] for row in section(found, "daily") if "incomplete" in row["status"]}
        assert marked == (set() if is_typed else {"all"})

    @pytest.mark.parametrize("baseline", [days((6, 14), (6, 17)), days((7, 11), (7, 14))])
    def test_explain_compares_fees_only_with_days_that_have_theirs(self, built, baseline):
        found = report(built[0], explain, days((7, 15), (7, 18)), baseline)
        [total] = section(found, "totals")
        assert total["after_usd"] >= 4 and abs(total["change_usd"]) < 0.01
        assert any("plan fees of cloudflare" in note for note in found.notes)
        [left_out] = section(found, "left_out")
        assert left_out["reason"] == "plan fees not reported"
        assert round(total["after_usd"] + left_out["after_usd"], 2) >= round(4 + Decimal(4 * 200) / 31, 2)

    def test_the_overview_shows_no_rise(self, built):
        [total] = section(report(built[0], overview, days((7, 1), (7, 18))), "total")
        assert (total["before_usd"], total["change_usd"]) == (18, 0)

    def test_top_drivers_leave_the_fees_change_unknown_and_compare_usage(self, built):
        rows = section(report(built[0], top_drivers, days((7, 1), (7, 18))), "drivers")
        assert {row["service"]: row["change_usd"] for row in rows} == {"Subscription": None, "Workers": 0}


@pytest.mark.slow
@pytest.mark.lean
def test_a_typed_fee_completes_its_days_only_once_a_run_has_added_it(network):
    network.add("cloudflare", subscriptions=[MONTHLY])
    network.site.load()
    network.configure(TYPED.format(180, "to = 2026-07-13"))

    def first_of_june():
        [row] = section(report(network.site, daily, days((6, 1), (6, 1))), "total")
        return row["cost_usd"], row["status"]

    assert first_of_june() == (1, "incomplete")
    network.site.load()
    assert first_of_june() == (7, "complete")
    network.configure(TYPED.format(180, "to = 2026-05-31"))
    network.site.load()
    network.configure(TYPED.format(180, "to = 2026-07-13"))
    assert first_of_june() == (1, "incomplete")
