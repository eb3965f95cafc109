"""Changes in how cost is paid for or labelled are no incident, and hide none."""

import pytest

from tests.connector.exports import FOCUS, GCP, as_csv, as_jsonl, at, days, focus_row, gcp_row, june

pytestmark = [pytest.mark.slow, pytest.mark.lean, pytest.mark.usefixtures("unpublished")]


def test_buying_a_committed_use_discount_is_no_rise_and_more_usage_on_top_of_it_is(site):
    covered = [{"type": "COMMITTED_USAGE_DISCOUNT", "amount": -100}]
    rows = [gcp_row(day, 100 if day < 50 else 300, credits=covered if day >= 35 else []) for day in range(1, 55)]
    rows += [gcp_row(day, 85, sku={"description": "Commitment v1"}) for day in range(35, 55)]
    site.now = at(57)
    site.write("in/a.jsonl", as_jsonl(rows))
    assert site.configure(GCP).run() == {}
    first_days = site.query("select min(usage_date)::text as day from ops.cost_anomalies")
    assert first_days == [{"day": "2026-07-20"}]


def test_a_dated_rule_is_no_news_and_other_vendors_stay_watched_though_their_export_rounds_to_zero(site):
    moved = days(1, 44, 500, ProviderName="Moved")
    rounded = [focus_row(day, 4 if day < 42 else 45, EffectiveCost=0) for day in range(1, 45)]
    rules = f"""
        [[rules]]
        name = "launch"
        match = {{ vendor = "moved" }}
        set = {{ env = "prod", service = "Shop" }}
        from = {june(39)}
        [[rules]]
        name = "rest"
        set = {{ env = "staging", app = "web" }}
    """
    site.now = at(47)
    site.write("in/a.csv", as_csv(moved + rounded))
    assert site.configure(FOCUS + rules).run() == {}
    assert [alert["title"] for alert in site.alerts()] == ["aws cost in staging is up: $45.00 a day, expected $4.00"]
