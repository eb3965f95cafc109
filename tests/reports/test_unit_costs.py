import json
from decimal import Decimal

import pytest

from billing_assets.analysis.completeness.days import read_first_loads
from billing_assets.checks.doctor import examine
from billing_assets.core.days import Window, midnight
from billing_assets.pipeline.planner.inputs import build_inputs
from billing_assets.reports import unit_costs
from tests.analysis.attribution.scenario import SOURCES, charge, costs_csv, event, jsonl, june, section, toml
from tests.harness import Site

pytestmark = pytest.mark.slow

SETTINGS = (
    SOURCES
    + toml("fixed_fees", {"vendor": "figma", "monthly_usd": 30, "from": "2026-06-01"})
    + toml(
        "unit_metrics",
        {"name": "per_merchant", "per": "merchant_id"},
        {"name": "per_message", "cost": {"vendor": "aws", "resource_id": "llm"}, "events": "assistant.message"},
        {"name": "per_user", "cost": {"vendor": "figma"}, "events": "consumer.*", "per": "user_id"},
        {"name": "never_drives", "cost": {"resource_id": "llm"}, "events": "consumer.*"},
        {"name": "one_day", "cost": {"vendor": "acme"}},
        {"name": "no_such_vendor", "cost": {"vendor": "nobody"}},
        {"name": "no_such_label", "cost": {"labels": {"team": "growth"}}},
    )
    + '[sources.brief]\ntype = "focus"\npath = "brief/*.csv"\nsince = 2026-07-01\nuntil = 2026-07-01\n'
)
# AWS has delivered 1 to 4 June and 1 July. Events are known for 1 to 3 June, 5 June and 1 July.
CHARGES = [charge(day, 12, resource="llm") for day in (1, 2, 3, 4)] + [charge(1, 9)]
EVENTS = [
    *[event(1, "Assistant.Message", merchant_id="big")] * 2,
    event(1, "assistant.message", merchant_id="small"),
    event(1, "assistant.message"),
    event(1, merchant_id="big", user_id="only on the first"),
    event(1, "merchant.signed_in", merchant_id="unallocated", user_id="owner"),
    event(3, merchant_id="big", user_id="u1"),
    event(3, merchant_id="other", user_id="u2"),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("unit_costs")).configure(SETTINGS)
    site.write("costs/june.csv", costs_csv(CHARGES))
    site.write("costs/july.csv", costs_csv([charge(31, 8, resource="llm")]))
    site.write("brief/july.csv", costs_csv([charge(31, 16, provider="Acme", account="other")]))
    site.write("events/a.jsonl", jsonl(EVENTS))
    site.write("events/b.jsonl", jsonl([event(5, merchant_id="late", user_id="u2")]))
    site.write("events/c.jsonl", jsonl([event(31, "assistant.message", merchant_id="big")]))
    site.load()
    # Rebuilt from 3 June on, so the month's figures must reach back before the window.
    site.write("events/late.jsonl", jsonl([event(3, at="23:59:59", merchant_id="big", user_id="u4")]))
    assert site.ingest() == {}
    assert [step.window.start for step in site.build()] == [june(3)]
    return site


def report(site, key, first, last=None):
    with site.project.reader() as reader:
        return section(unit_costs.build(reader, site.project, Window.inclusive(june(first), june(last or first))), key)


def figures(site, key, metric, day, *more):
    [row] = [row for row in report(site, key, day) if row["metric"] == metric]
    return tuple(row[name] for name in ("cost_usd", "units", "cost_per_unit_usd", *more))


def merchants(site, day):
    return {row["merchant_id"]: (row["cost_usd"], row["allocation_method"]) for row in report(site, "merchants", day)}


def test_a_metric_is_its_cost_over_its_events_or_distinct_values(site):
    assert figures(site, "daily", "per_message", 1, "status") == (12, 4, 3, "complete")
    assert figures(site, "daily", "per_merchant", 1, "estimated_cost_usd") == (22, 3, Decimal("7.333333333"), 1)
    assert figures(site, "daily", "per_user", 1) == (1, 1, 1)


def test_usage_and_an_event_at_three_utc_share_their_day_in_any_time_zone(site):
    assert figures(site, "daily", "per_message", 31) == (8, 1, 8)


def test_no_events_and_unknown_events_both_give_no_value_and_are_told_apart(site):
    assert figures(site, "daily", "per_message", 2, "status") == (12, 0, None, "no events")
    assert figures(site, "daily", "per_message", 4, "status") == (12, None, None, "events missing")


def test_a_missing_cost_day_never_looks_cheap_and_blocks_only_metrics_that_need_it(site):
    assert figures(site, "daily", "per_merchant", 5, "status") == (1, 1, None, "cost missing")
    assert figures(site, "daily", "per_message", 5) == (None, 0, None)
    assert figures(site, "daily", "per_user", 5) == (1, 1, 1)


def test_a_late_event_counts_on_its_own_day(site):
    assert figures(site, "daily", "per_user", 3) == (1, 3, Decimal("0.333333333"))


def test_a_month_counts_each_merchant_once_and_starts_afresh(site):
    assert figures(site, "monthly", "per_merchant", 3, "status") == (48, 4, 12, "complete")
    assert figures(site, "monthly", "per_message", 31, "days") == (8, 1, 8, "1 of 1")


def test_a_month_counts_each_user_once_also_from_before_the_days_rebuilt(site):
    assert figures(site, "monthly", "per_user", 5, "days") == (4, 4, 1, "4 of 5")


def test_a_month_takes_cost_and_units_from_the_same_days(site):
    assert figures(site, "monthly", "per_merchant", 30, "days", "status") == (48, 4, 12, "3 of 30", "incomplete")
    assert figures(site, "monthly", "per_message", 30) == (36, 4, 9)


def test_the_latest_months_merchants_add_up_to_its_cost_though_days_are_missing(site):
    [month] = (row for row in report(site, "latest", 1, 30) if row["metric"] == "per_merchant")
    assert sum(row["cost_usd"] for row in report(site, "latest_merchants", 1, 30)) == month["cost_usd"] == 48
    assert sum(row["cost_usd"] for row in report(site, "merchants", 1, 30)) > 48


def test_days_outside_a_sources_since_and_until_are_known_and_hold_back_nothing(site):
    assert figures(site, "daily", "one_day", 1, "status") == (0, 6, None, "no cost")
    assert figures(site, "daily", "one_day", 31, "status") == (16, 1, 16, "complete")
    assert figures(site, "daily", "one_day", 32, "cost_status") == (0, None, None, "final")
    counted = {row["metric"]: row["days"] for row in report(site, "latest", 1, 3)}
    assert {counted.pop("one_day"), counted.pop("no_such_vendor")} == {"0 of 3"}
    assert set(counted.values()) == {"3 of 3"}
    assert sum(row["cost_usd"] for row in report(site, "latest_merchants", 1, 3)) == 48


def test_units_from_days_without_a_source_do_not_water_its_cost_down(site):
    assert figures(site, "daily", "one_day", 3)[1]
    assert figures(site, "monthly", "one_day", 3, "days_counted") == (0, None, None, 0)


def test_days_outside_the_events_since_and_until_are_not_awaited(site, tmp_path):
    (tmp_path / ".billing").symlink_to(site.folder / ".billing")
    later = Site(tmp_path, site.now).configure(SETTINGS.replace("[events]", "[events]\nsince = 2026-06-05"))
    assert figures(later, "daily", "per_message", 4, "status") == (12, None, None, "events missing")


@pytest.mark.parametrize(("metric", "cause"), [("no_such_vendor", "`vendor`"), ("no_such_label", "`project_labels`")])
def test_a_metric_that_matches_no_cost_has_no_ratio_and_says_why(site, metric, cause):
    for table in ("daily", "monthly", "latest"):
        cost, _, ratio, status = figures(site, table, metric, 3, "status")
        assert (cost, ratio, status) == (0, None, "no cost")
    with site.project.reader() as reader:
        notes = unit_costs.build(reader, site.project, site.project.history).notes
    [said] = (each.detail for each in examine(site.project) if each.subject == "unit metrics")
    [note] = (note for note in notes if note.startswith(f"`{metric}` matched no cost"))
    assert cause in note
    assert note in said
    assert said.count("matched no cost") == 2


def test_a_metric_without_cost_does_not_carry_the_period_past_the_others():
    def row(day, status, cost):
        amounts = dict.fromkeys(("cost_usd", "amortized_cost_usd", "underlying_cost_usd"), cost)
        return {"usage_date": june(day), "cost_status": status, "events_status": "final", **amounts}

    costless = [row(30, "final", 0), row(31, "final", 0)]
    assert unit_costs.latest_period(costless, ()).last == june(31)
    stopped = [row(30, "final", 5), row(31, "missing", None)]
    assert unit_costs.latest_period([*costless, *stopped], {june(31)}).last == june(30)


def test_a_vendor_is_awaited_from_a_source_that_has_never_delivered(site):
    def awaits(loads):
        [metric] = (each for each in build_inputs(site.project, loads)["unit_metrics"] if each["name"] == "one_day")
        return site.query(f"select {metric['feeds_sql']} as yes from (select 'brief' as source, 'brief' as vendor)")

    with site.project.warehouse(will_write=False) as warehouse:
        loads = read_first_loads(warehouse)
    assert awaits([load for load in loads if load["source"] != "brief"]) == [{"yes": True}]
    assert awaits(loads) == [{"yes": False}]


def test_each_vendor_of_a_list_is_awaited(site, tmp_path):
    listed = Site(tmp_path, site.now).configure(SETTINGS.replace('"acme"', '["aws", "acme"]'))
    with site.project.warehouse(will_write=False) as warehouse:
        loads = [load for load in read_first_loads(warehouse) if load["source"] != "brief"]
    [metric] = (each for each in build_inputs(listed.project, loads)["unit_metrics"] if each["name"] == "one_day")
    assert site.query(f"select 1 from (select 'brief' as source, 'brief' as vendor) where {metric['feeds_sql']}")


def test_days_that_are_not_yet_due_are_not_called_missing(site):
    early = Site(site.folder, midnight(june(5)))
    assert figures(early, "daily", "per_merchant", 4, "status")[-1] == "events pending"
    assert figures(early, "monthly", "per_merchant", 4, "status")[-1] == "unfinished"


def test_the_first_metric_with_a_matching_filter_drives_cost_to_merchants(site):
    # $12 by four messages, $1 by one order, and $9 by the five events that have a merchant.
    assert merchants(site, 1) == {
        "big": (Decimal("12.4"), "all events, per_message, per_user"),
        "small": (Decimal("4.8"), "all events, per_message"),
        "unallocated (merchant)": (Decimal("1.8"), "all events"),
        "unallocated": (3, "no merchant"),
    }


def test_cost_without_driving_events_stays_unallocated_and_the_bill_is_kept(site):
    assert merchants(site, 2) == merchants(site, 4) == {"unallocated": (13, "no events")}
    assert merchants(site, 3)["unallocated"] == (12, "no events")
    assert [report(site, "merchants", day)[0]["is_complete"] for day in (2, 4)] == [True, False]
    rows = report(site, "merchants", 1, 50)
    assert sum(row["cost_usd"] for row in rows) == site.total()
    assert sum(row["estimated_cost_usd"] for row in rows) == site.total(where="vendor = 'figma'")


def test_metrics_read_the_fact_only_when_no_rollup_has_their_columns(site):
    built = json.loads((site.project.settings.state_folder / "dbt/last-build/run_results.json").read_bytes())
    [sql] = [each["compiled_code"] for each in built["results"] if each["unique_id"].endswith(".daily_metric_costs")]
    assert "daily_cost_detail" in sql
    assert "fact_cost_attributed" not in sql


def test_the_demo_shows_four_kinds_of_unit_cost_and_a_shared_database(demo):
    rows = demo.rows("billing_marts.daily_unit_costs", "distinct metric", "cost_per_unit_usd > 0")
    assert len(rows) == 4
    shared = demo.rows("billing_attrib.fact_cost_attributed", "distinct app", "attribution_method = 'event_split'")
    assert {row["app"] for row in shared} == {"web", "api", "assistant"}
