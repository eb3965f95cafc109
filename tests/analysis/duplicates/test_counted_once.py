"""The same cost through two sources, from files and APIs to the marts, through real dbt.

Each case has a vendor and a pair of sources of its own, so that one build serves them all.
"""

import csv
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from billing_assets.analysis.completeness.days import cost_days, total_status
from billing_assets.core.days import Window
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.reports.export.save import save_export
from tests.connector.exports import as_csv, as_jsonl, focus_row, gcp_row, june
from tests.harness import Site
from tests.vendors.api.network import Network, costing
from tests.warehouse.bigquery.reads import faults
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unpublished")]

LAYERS = [
    "billing_norm.fact_cost_line_items",
    "billing_attrib.fact_cost_attributed",
    "billing_marts.daily_cost_by_vendor",
    "billing_marts.daily_source_status",
]
NOW = datetime(2026, 6, 18, 6, tzinfo=UTC)


def bill(cost=10, first=1, last=15, **columns):
    return [focus_row(day, cost, **columns) for day in range(first, last + 1)]


def group(name, cost=10):
    return bill(cost, ResourceId=f"/subscriptions/shop/resourceGroups/{name}/vm")


MEMBER, OTHERS = bill(), bill(40, SubAccountId="lab")
# The files of two sources, and their total.
CASES = {
    "fresher": (bill(last=14), bill(), 150),
    "halfday": (bill(last=14) + bill(4, first=15), bill(last=16), 160),
    "stopped": (bill(last=6), bill(), 150),
    "stretches": (bill(last=10), bill(first=6), 150),
    "member": (MEMBER, MEMBER + OTHERS, 750),
    "payerstops": (bill(last=10) + bill(40, last=10, SubAccountId="lab"), MEMBER, 550),
    "crossing": (group("a", 1) + group("b"), group("b") + group("c", 2), 195),
    "noaccount": (bill(BillingAccountId=""), bill(BillingAccountId=""), 150),
    "restated": (bill(), bill(), 150),
    "subscriptions": (bill(), bill(SubAccountId="lab"), 300),
    "groups": (group("a"), group("b"), 300),
}
DIFFERENT = {"subscriptions", "groups"}


def settings(without=()):
    sources = {f"{name}_{side}": ("focus", f"{name}/{side}/*") for name in CASES for side in "ab"}
    sources |= {"google": ("focus", "google/*"), "gcp": ("gcp", "gcp/*")}
    sources |= {"one_file": ("focus", "shared/*.csv"), "same_file": ("focus", "shared/**/*")}
    return "start_date = 2026-06-01\n" + "".join(
        f'[sources.{name}]\ntype = "{kind}"\npath = "{path}"\n'
        for name, (kind, path) in sources.items()
        if name not in without
    )


def write(site, name, side, rows):
    site.write(f"{name}/{side}/june.csv", as_csv([row | {"ProviderName": name} for row in rows]))


def write_google(site):
    site.write("gcp/june.jsonl", as_jsonl([gcp_row(day, 12, credits=[{"amount": -2}]) for day in range(1, 16)]))
    # Google's FOCUS view gives the billing account as the sub-account.
    site.write("google/june.csv", as_csv(bill(ProviderName="Google Cloud", BillingAccountId="A", SubAccountId="A")))


def observe(site):
    project = site.project
    with project.reader() as reader:
        days = cost_days(reader, project, Window.inclusive(june(1), june(14)))
        stale = read_plan(reader, project).builds()
    sql = "select vendor, sum(cost_usd) as cost from {} group by 1"
    with project.warehouse() as warehouse:
        totals = [{row["vendor"]: row["cost"] for row in warehouse.query(sql.format(layer))} for layer in LAYERS]
    return SimpleNamespace(
        totals=totals,
        statuses={vendor: total_status(d for d in days if d.vendor == vendor) for vendor in {d.vendor for d in days}},
        stale=stale,
        checks=site.check(),
        alerts=site.alerts(),
        restated=site.query(
            "select vendor, usage_date, previous_usd, cost_usd from ops.daily_totals where is_restatement"
        ),
    )


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """Loaded; then one copy is restated; then the sources that counted are removed."""
    site = Site(tmp_path_factory.mktemp("twice"), NOW, lean=True).configure(settings())
    for name, (first, second, _) in CASES.items():
        write(site, name, "a", first)
        write(site, name, "b", second)
    write_google(site)
    site.write("shared/june.csv", as_csv(bill()))
    site.load()
    loaded = observe(site)
    save_export(site.project, site.project.history, site.folder / "export.csv", as_csv=True)
    exported = list(csv.DictReader((site.folder / "export.csv").read_text().splitlines()))

    site.now += timedelta(hours=2)
    write(site, "restated", "b", bill(last=2) + bill(7, 3, 3, SubAccountId="lab") + bill(first=4))
    site.load()
    restated = observe(site)

    site.configure(settings(without=("google", "one_file", "member_b"))).build()
    return SimpleNamespace(loaded=loaded, exported=exported, restated=restated, removed=observe(site))


def totals(stage, vendor):
    return [layer[vendor] for layer in stage.totals]


def advice(stage):
    return {each["alert_key"].removeprefix("duplicates:"): each["body"] for each in stage.alerts}


@pytest.mark.parametrize(("vendor", "names"), [("gcp", ("google", "gcp")), ("aws", ("one_file", "same_file"))])
def test_one_account_or_file_through_two_sources_counts_once_and_both_are_named(seen, vendor, names):
    assert totals(seen.loaded, vendor) == [150] * 4
    finding = f"sources.{names[0]} and sources.{names[1]} deliver the same {vendor} cost for 2026-06-01 to 2026-06-15"
    assert finding in seen.loaded.checks["duplicates"].summary
    assert f"Remove sources.{names[1]}" in advice(seen.loaded)[":".join(sorted(names))]


@pytest.mark.parametrize("name", CASES)
def test_what_two_sources_share_counts_once_and_the_rest_adds(seen, name):
    assert totals(seen.loaded, name) == [CASES[name][2]] * 4
    assert (f"{name}_a:{name}_b" in advice(seen.loaded)) == (name not in DIFFERENT)


def test_a_total_is_complete_while_a_copy_delivers_but_not_while_only_a_member_does(seen):
    assert {vendor for vendor, status in seen.loaded.statuses.items() if status != "complete"} == {"payerstops"}


def test_only_a_gap_that_no_copy_fills_is_alerted(seen):
    assert [key.split(":")[1] for key in advice(seen.loaded) if key.startswith("freshness")] == ["payerstops_a"]


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("stopped", "Remove sources.stopped_a"),
        ("member", "Remove sources.member_a"),
        ("payerstops", "Remove sources.payerstops_b once sources.payerstops_a has delivered 2026-06-11 to"),
        ("stretches", "set `until = 2026-06-05` on it, and `since = 2026-06-06` on sources.stretches_b"),
        ("crossing", "Narrow sources.crossing_b"),
    ],
)
def test_the_alert_says_what_can_go_without_losing_cost(seen, name, fix):
    assert fix in advice(seen.loaded)[f"{name}_a:{name}_b"]


def test_the_alert_goes_once(seen):
    assert [
        e for e in seen.removed.alerts if e["alert_key"].startswith("duplicates") and e not in seen.loaded.alerts
    ] == []


def test_the_export_has_each_dollar_once(seen):
    assert sum(float(row["BilledCost"]) for row in seen.exported) == sum(seen.loaded.totals[0].values())
    assert len({row["x_LineItemId"] for row in seen.exported}) == len(seen.exported)


def test_the_restated_copy_counts_and_is_recorded_as_one_restatement(seen):
    assert totals(seen.restated, "restated") == [147] * 4
    assert [tuple(row.values()) for row in seen.restated.restated] == [("restated", june(3), 10, 7)]


def test_a_copy_takes_over_from_a_removed_source_and_only_what_it_lacks_is_restated(seen):
    assert [totals(seen.removed, vendor) for vendor in ("gcp", "aws", "member")] == [[150] * 4] * 3
    assert [row for row in seen.removed.restated if row["vendor"] != "member"] == seen.restated.restated
    member = [row for row in seen.removed.restated if row["vendor"] == "member"]
    assert sum((row["cost_usd"] or 0) - (row["previous_usd"] or 0) for row in member) == 150 - 750
    assert "sources.gcp" not in seen.removed.checks["duplicates"].summary


@pytest.mark.parametrize("stage", ["loaded", "restated", "removed"])
def test_reconciliation_agrees_and_one_build_is_enough(seen, stage):
    found = getattr(seen, stage)
    assert found.checks["reconciliation"].passed, found.checks["reconciliation"].summary
    assert found.stale == []


def keys(site, accounts):
    network = Network(site, "2026-07-01")
    for name, (vendor, rows) in accounts.items():
        network.add(vendor, name, rows=rows)
    return network


def test_two_keys_of_one_account_count_once_and_other_accounts_add(site):
    site.now = datetime(2026, 8, 1, 12, tzinfo=UTC)
    accounts = {
        **dict.fromkeys(("key", "second_key"), ("anthropic", lambda day: costing("anthropic", 2) * (day.month == 7))),
        "research": ("anthropic", lambda day: costing("anthropic", 2 if day.day == 9 else 3) * (day.month == 7)),
        **dict.fromkeys(("mail", "second_mail"), ("resend", lambda day: costing("resend", 1) * (day.day % 2))),
        **dict.fromkeys(("idle", "second_idle"), ("resend", lambda day: [])),
    }
    keys(site, accounts)
    assert site.run() == {}
    one_plan = site.total(where="source = 'idle'")
    for layer in LAYERS:
        assert [site.total(layer, f"vendor = '{vendor}'") for vendor in ("anthropic", "resend")] == [
            62 + 92,
            3 * one_plan,
        ]
    assert one_plan > 0
    raised = [each["alert_key"] for each in site.alerts() if each["alert_key"].startswith(("dupl", "recon"))]
    assert raised == ["duplicates:key:second_key", "duplicates:mail:second_mail"]


def test_bigquery_counts_once_with_bounded_reads(tmp_path):
    site = BigQuerySite(tmp_path, NOW, lean=True)
    network = keys(site, {})
    network.start_date = "2026-06-01"
    for name in ("key", "second_key"):
        network.add("anthropic", name, rows=lambda day: costing("anthropic", 2) * (day <= june(15)))
    kept = {"gcp", "google", "crossing_a", "crossing_b", "member_a", "member_b", "stopped_a", "stopped_b"}
    others = {"one_file", "same_file", *(f"{name}_{side}" for name in CASES for side in "ab")} - kept
    site.configure(settings(without=others) + "".join(network.tables.values()))
    expected = {name: CASES[name][2] for name in ("crossing", "member", "stopped")}
    for name in expected:
        write(site, name, "a", CASES[name][0])
        write(site, name, "b", CASES[name][1])
    write_google(site)
    site.load()
    for layer in LAYERS:
        for vendor, total in (expected | {"gcp": 150, "anthropic": 30}).items():
            assert site.total(layer, f"vendor = '{vendor}'") == total
    checks = site.check()
    assert checks["reconciliation"].passed
    assert len(checks["duplicates"].alerts) == 5
    site.analyze_sent()
    assert faults(site.sent(), site.project.settings.warehouse.maximum_bytes_billed) == set()
