from datetime import date, timedelta
from decimal import Decimal

import jsonschema
import pytest

from billing_assets.reports import slices
from tests.web.serving import API, HOSTILE, csv_rows, get, serving

pytestmark = pytest.mark.slow

LAST_30 = "usage_date >= date '2026-11-18'"
DETAIL = "billing_marts.daily_cost_detail"


def total(rows, key="cost_usd"):
    return sum(Decimal(row[key] or 0) for row in rows)


def test_every_route_answers_as_its_openapi_document_says(demo_server):
    document = demo_server.get("/openapi.json").json()
    assert {f"{API}/{name}" for name in ("daily", "top-drivers", "forecast")} < set(document["paths"])
    incident_id = get(demo_server, "anomalies")["incidents"][0]["incident_id"]
    for route, methods in document["paths"].items():
        path = route.format(incident_id=incident_id)
        reply = demo_server.get(path).json()
        schema = methods["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(reply, schema | {"components": document["components"]})
        assert reply["rows"] and reply["is_sample"], path
        assert len(csv_rows(demo_server.get(path, params={"format": "csv"}))) == len(reply["rows"]), path


def test_daily_is_the_last_30_days_of_the_mart_to_the_last_digit(demo, demo_server):
    reply = get(demo_server, "daily")
    assert (reply["from"], reply["to"], reply["built_at"]) == ("2026-11-18", "2026-12-17", "2026-12-17T14:00:00Z")
    mart = demo.rows("billing_marts.daily_cost_by_vendor", "usage_date, vendor, cost_usd", LAST_30)
    served = {(row["usage_date"], row["vendor"]): row["cost_usd"] for row in reply["rows"] if row["cost_usd"]}
    assert served == {(str(row["usage_date"]), row["vendor"]): f"{row['cost_usd']:f}" for row in mart}


@pytest.mark.parametrize("group_by", ["", "app,env", "service", "resource_id", ["vendor", "cost_basis"]], ids=str)
@pytest.mark.parametrize("period", ["day", "month", "all"])
def test_every_grouping_sums_to_the_same_total(demo, demo_server, group_by, period):
    reply = get(demo_server, "daily", group_by=group_by, period=period)
    assert total(reply["rows"]) == total(reply["total"]) == demo.total(DETAIL, LAST_30)
    assert ("vendor" in reply["rows"][0]) == ("vendor" in group_by)


def test_filters_and_both_days_are_honoured(demo, demo_server):
    reply = get(demo_server, "daily", vendor="gcp", app="web", from_="2026-11-01", to="2026-11-02")
    expected = demo.total(DETAIL, "vendor = 'gcp' and app = 'web' and usage_date in ('2026-11-01', '2026-11-02')")
    assert total(reply["rows"]) == expected > 0


def test_too_many_rows_are_refused_rather_than_cut_short(demo, monkeypatch):
    monkeypatch.setattr(slices, "MOST_ROWS", 10)
    with serving(demo) as client:
        response = client.get(f"{API}/daily?group_by=sku")
    assert (response.status_code, "group_by: that gives more than 10 rows" in response.text) == (422, True)


def test_a_csv_can_hold_any_list_of_the_reply_and_is_labelled_as_a_sample(demo_server):
    response = demo_server.get(f"{API}/forecast?format=csv&table=budgets")
    assert {row["budget"] for row in csv_rows(response)} >= {"production", "assistant"}
    assert 'filename="sample-budgets-2026-12-17.csv"' in response.headers["content-disposition"]
    refusal = demo_server.get(f"{API}/forecast?format=csv&table=nothing")
    assert (refusal.status_code, refusal.json()["detail"]) == (422, "table: use one of rows, total, budgets.")


@pytest.mark.parametrize("day", ["2026-12-17", "2026-12-01", "2026-11-30"])
def test_the_overview_and_its_explanation_give_the_same_change(demo_server, day):
    overview = get(demo_server, "overview", to=day)
    [explained] = get(demo_server, "explain", from_=overview["from"], to=day)["totals"]
    assert overview["rows"][0]["change_usd"] == explained["change_usd"]
    assert total(overview["vendors"], "change_usd") == Decimal(explained["change_usd"])
    for measure in ("underlying", "amortized", "gross"):
        [explained] = get(demo_server, "explain", from_=overview["from"], to=day, measure=measure)["totals"]
        assert overview["rows"][0][f"{measure}_change_usd"] == explained["change_usd"]


def test_a_measure_orders_the_rows_and_changes_no_figure(demo_server):
    default, billed = (get(demo_server, "daily", period="all", measure=measure)["rows"] for measure in ("", "billed"))
    assert default == sorted(billed, key=lambda row: -Decimal(row["underlying_cost_usd"])) != billed
    assert (billed[-1]["vendor"], Decimal(billed[-1]["cost_usd"])) == ("vanta", 0)


def test_the_forecast_reaches_later_months_and_refuses_those_beyond_its_horizon(demo_server):
    for asked in ({"months": 3}, {"to": "2027-02-10"}):
        assert [row["month"] for row in get(demo_server, "forecast", **asked)["total"]] == [
            "2026-12",
            "2027-01",
            "2027-02",
        ]
    for query, named in (("months=13", "months:"), ("to=2028-01-01", "horizon"), ("months=2&to=2027-02-10", "months:")):
        response = demo_server.get(f"{API}/forecast?{query}")
        assert (response.status_code, named in response.text) == (422, True)


def test_credits_cover_the_whole_history_unless_given_days(demo, demo_server):
    months = get(demo_server, "credits")["months"]
    assert total(months, "promotional_credit_usd") == demo.total(DETAIL, column="promotional_credit_usd") < 0


def test_the_first_month_is_incomplete_and_has_nothing_to_be_compared_with(demo_server):
    [month] = get(demo_server, "overview", to="2026-10-20")["rows"]
    assert (month["status"], month["change_usd"]) == ("incomplete", None)


def test_a_silent_source_is_not_a_saving(troubled_server):
    reply = get(troubled_server, "overview")
    vendors = {row["vendor"]: row for row in reply["vendors"]}
    assert Decimal(vendors["oci"]["change_usd"]) == 0 and vendors["oci"]["status"] == "incomplete"
    assert Decimal(vendors["aws"]["change_usd"]) == 2 * vendors["aws"]["days_compared"] > 0
    assert (reply["rows"][0]["change_usd"], reply["rows"][0]["status"]) == (vendors["aws"]["change_usd"], "incomplete")
    assert (vendors["anthropic"]["cost_usd"], vendors["anthropic"]["change_usd"]) == (None, None)


def test_a_day_that_was_not_delivered_is_null_and_not_zero(troubled_server):
    reply = get(troubled_server, "daily", vendor="oci", from_="2026-07-05", to="2026-07-06")
    assert [row["cost_usd"] for row in reply["rows"]] == ["100.000000000", None]
    assert reply["rows"][1]["status"] == "incomplete"
    assert reply["notes"] == ["Incomplete: oci has no data for 2026-07-06."]


def test_a_hostile_name_is_only_a_value_in_sql_and_csv(troubled_server):
    assert total(get(troubled_server, "daily", resource_id=HOSTILE, to="2026-06-01")["rows"]) == 10
    for value in ("' or ''='", "\\' @vendor"):
        refusal = troubled_server.get(f"{API}/daily", params={"resource_id": value})
        assert refusal.status_code == 422
        assert refusal.json()["detail"].startswith(f"No cost has ever had resource_id `{value}`.")
    response = troubled_server.get(f"{API}/daily?group_by=app&period=all&format=csv")
    assert [row["app"] for row in csv_rows(response)] == [f"'{HOSTILE}"]


def test_a_dimension_of_the_users_own_groups_and_filters_as_app_does(troubled_server):
    first_day = {"to": "2026-06-01", "period": "all"}
    rows = get(troubled_server, "daily", group_by="team", **first_day)["rows"]
    assert [(row["team"], Decimal(row["cost_usd"])) for row in rows] == [("unattributed", 100), ("payments", 10)]
    for team, amount in (("payments", 10), ("unattributed", 100), ("", 110)):
        assert total(get(troubled_server, "daily", team=team, **first_day)["rows"]) == amount
    for query, named in (("team=a&team=b", "team: give it only once"), ("teams=a", "teams: unknown parameter")):
        assert named in troubled_server.get(f"{API}/daily?{query}").json()["detail"]
    assert troubled_server.get(f"{API}/overview?team=payments").status_code == 422


def test_the_openapi_document_has_the_users_own_dimensions(troubled_server):
    document = troubled_server.get("/openapi.json").json()
    parameters = {each["name"]: each["schema"] for each in document["paths"][f"{API}/daily"]["get"]["parameters"]}
    assert "team" in parameters and parameters["group_by"]["items"]["enum"].count("team") == 1
    assert "team" in document["components"]["schemas"]["GroupedCost"]["properties"]


def test_activity_shows_each_step_once_with_its_error_alert_and_missing_days(troubled_server):
    reply = get(troubled_server, "activity")
    ingests = sorted((row["source"], row["status"]) for row in reply["rows"] if row["stage"] == "ingest")
    assert ingests == [("aws", "success"), ("lost", "failed"), ("oci", "success")]
    assert ["ANTHROPIC_ADMIN_API_KEY" in row["error"] for row in reply["failures"]] == [True]
    assert [row["page"] for row in reply["alerts"] if row["title"] == "Loading lost failed"] == ["/health"]
    [gap] = (row for row in reply["days"] if (row["source"], row["status"]) == ("oci", "missing"))
    assert date.fromisoformat(gap["first_day"]) - timedelta(1) == date(2026, 7, 5)


def test_every_alert_links_to_a_page_that_opens(demo, demo_server):
    pages = {alert["page"] for alert in demo.alerts()} - {None}
    assert any(page.startswith("/incidents/") for page in pages)
    assert {demo_server.get(page).status_code for page in pages} == {200}


def test_labels_and_part_months_reach_the_api_and_a_typo_is_refused(demo_server):
    days = {"from_": "2026-11-15", "to": "2026-12-15", "period": "month"}
    rows = get(demo_server, "daily", group_by="label:app", **days)["rows"]
    assert {row["part_month"] for row in rows} == {"2026-11-15 to 2026-11-30", "2026-12-01 to 2026-12-15"}
    web = get(demo_server, "daily", **days, **{"label:app": "web"})["total"]
    assert total(web) == total(row for row in rows if row["label:app"] == "web") > 0
    for route in ("daily", "explain"):
        refusal = demo_server.get(f"{API}/{route}?env=production")
        assert (refusal.status_code, "Did you mean `prod`?" in refusal.json()["detail"]) == (422, True)
