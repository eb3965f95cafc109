"""Cost that is on credit, under a Savings Plan or paid ahead, put to coverage and to `billing rules diff`."""

import json
import tomllib

import pytest

from billing_assets.checks.coverage import CHECK
from billing_assets.checks.runner import run_checks
from billing_assets.core.days import Window
from billing_assets.reports import coverage, rules_diff
from billing_assets.reports.markdown import markdown
from tests.analysis.attribution.scenario import charge, costs_csv, june, section
from tests.connector.exports import as_jsonl, gcp_row
from tests.harness import Site

pytestmark = pytest.mark.slow

JUNE = Window.month_of(june(1))
SETTINGS = """
start_date = 2026-06-01
[sources.focus]
path = "costs/*.csv"
[sources.gcp]
path = "gcp/*.jsonl"
[[fixed_fees]]
vendor = "vanta"
amount = 730
every = "year"
from = 2026-01-01
[taxonomy]
app = ["web", "api", "platform"]
team = ["web", "growth"]
[[rules]]
name = "the web team's projects"
match = { project_labels = { team = "web" } }
set = { env = "prod", app = "web", team = "web" }
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("unbilled")).configure(SETTINGS)
    labelled = {"id": "shop", "labels": [{"key": "team", "value": "web"}]}
    on_credit = gcp_row(
        2,
        500,
        project={"id": "shop-staging", "labels": [{"key": "squad", "value": "growth"}]},
        credits=[{"amount": -500, "type": "PROMOTION"}],
    )
    site.write("gcp/june.jsonl", as_jsonl([gcp_row(1, 10, project=labelled), on_credit]))
    covered = charge(3, 0, "EC2", project="api-prod") | {"EffectiveCost": 24, "CommitmentDiscountId": "plan"}
    googles = charge(3, 100, provider="Google Cloud", account="other") | {
        "x_ProjectLabels": json.dumps([{"Key": "team", "Value": "web"}])
    }
    site.write("costs/june.csv", costs_csv([covered, googles]))
    site.load()
    return site


def coverage_report(site):
    with site.project.reader() as reader:
        return coverage.build(reader, site.project, JUNE)


def test_a_rule_matches_the_labels_of_a_project(site):
    rows = site.rows("billing_attrib.fact_cost_attributed", "source, cost_usd", "team = 'web'")
    assert sorted(tuple(row.values()) for row in rows) == [("focus", 100), ("gcp", 10)]


def test_the_check_sees_unattributed_cost_that_no_bill_shows(site):
    [(_, result)] = run_checks(site.project, [CHECK], Window.inclusive(june(1), june(3)))
    assert result.failing_days == [june(1), june(2), june(3)]
    assert [
        line.split(" / ")[0] + line[line.index(":") :] for line in result.details["largest_unmatched"].split("\n")
    ] == [
        "gcp: $500.00 lacks env and app",
        "aws: $24.00 lacks env and app",
        "vanta: $6.00 lacks env and app",
    ]


def test_the_report_shows_it_beside_the_figures_that_it_always_had(site):
    report = coverage_report(site)
    vendors = {row["vendor"]: row for row in section(report, "vendors")}
    assert {name: row["unattributed_underlying_cost_usd"] for name, row in vendors.items() if row["cost_usd"] == 0} == {
        "vanta": 60,
        "aws": 24,
    }
    assert (vendors["aws"]["unattributed_share"], vendors["aws"]["unattributed_absolute_share"]) == (None, 1)
    assert "| `aws` | `api-prod` | `EC2` | `env and app` | $0.00 | $0.00 | $24.00 |" in markdown(report)


def test_suggested_rules_read_names_and_labels(site):
    rules = tomllib.loads(coverage_report(site).notes[-1])["rules"]
    assert {rule["match"]["vendor"]: rule["set"] for rule in rules} == {
        "gcp": {"env": "staging", "app": "platform", "team": "growth"},
        "aws": {"env": "prod", "app": "api"},
        "vanta": {"env": "prod", "app": "platform"},
    }


def test_the_report_gives_the_same_rules_during_a_run(site):
    with site.project.warehouse():
        during = coverage_report(site).notes
    assert during == coverage_report(site).notes
    assert "growth" in during[-1]


def test_a_diff_moves_cost_that_is_on_credit_between_teams_on_the_rules_days(site):
    def diff(first):
        rule = (
            f"[[rules]]\nname = 'x'\nmatch = {{ project = '*-staging' }}\nset = {{ team = 'growth' }}\nfrom = {first}"
        )
        proposed = rules_diff.read_proposal(site.write("other.toml", SETTINGS + rule), site.project.settings)
        return rules_diff.build(site.project, proposed, JUNE)

    moved = diff(june(2))
    assert "| `team` | `unattributed` | `growth` | $500.00 | $0.00 | `credits` |" in markdown(moved)
    assert "No cost would change its env or app." in markdown(moved)
    assert moved.notes[0] == "$500.00 of underlying cost ($0.00 billed) would change its team."
    too_late = diff(june(3))
    assert section(too_late, "own_moves") == []
    assert [row["problem"] for row in section(too_late, "idle_rules")] == ["matches nothing"]
