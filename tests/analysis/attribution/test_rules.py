"""One small bill, attributed by real dbt, then put to the coverage check and to `billing rules diff`."""

import shutil
import tomllib
from decimal import Decimal

import pytest

from billing_assets.checks.coverage import CHECK
from billing_assets.checks.runner import run_checks
from billing_assets.cli.wrapping import printable
from billing_assets.core.days import Window, midnight
from billing_assets.core.errors import SettingsError
from billing_assets.reports import coverage, rules_diff
from billing_assets.reports.markdown import markdown
from tests.analysis.attribution.scenario import SOURCES, charge, costs_csv, event, jsonl, june, section, toml
from tests.harness import Site

pytestmark = pytest.mark.slow

JUNE = Window.month_of(june(1))
HOSTILE = '<!channel> o\'b "q" \\ 5%_* {{ 1/0 }} {# [x]\tİΣ\x1b😀'
ODD_APP = "it's {{ a|b }} \\"
RULES = [
    {"name": "staging", "match": {"project": "*-staging"}, "set": {"env": "staging"}},
    {"name": "shops", "match": {"project": "shop-*"}, "set": {"env": "prod"}},
    {"name": "{% label %}", "match": {"labels": {"Team": "{{ x }}"}}, "set": {"app": ODD_APP}},
    {"name": "thirds", "match": {"service": "Logs"}, "split": {"app": {"web": 1, "API": 1, "jobs": 1}}},
    {"name": "database", "match": {"service": "SQL"}, "split": {"app": "events"}},
    {"name": "compute", "match": {"service": "Compute"}, "set": {"app": "web", "service": "Servers"}},
    {"name": "renamed", "match": {"service": "Obscure"}, "set": {"service": "Friendly"}},
]
TAXONOMY = f"[taxonomy]\nenv = ['staging', 'prod']\napp = ['web', 'API', 'jobs', '''{ODD_APP}''']\n"
CHARGES = [
    charge(1, 100, project="shop-staging", resource="labelled", labels={"team": "{{ X }}"}),
    charge(1, 200, resource="plain"),
    charge(1, "0.10", "Logs", resource="dime", quantity=10),
    charge(1, "-0.10", "Logs", resource="refund", category="Credit"),
    charge(1, 8, "SQL", resource="busy"),
    charge(2, 7, "SQL", resource="quiet"),
    charge(3, 100, resource="plain"),
    charge(3, 50, HOSTILE, project=HOSTILE, resource="stray"),
    charge(3, -50, HOSTILE, project=HOSTILE, category="Credit"),
    charge(3, 4, "Obscure", project=None),
]
EVENTS = [event(1, app=app) for app in ("Web", "web", "WEB", "api", "not in the taxonomy", None)] + [event(3)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("rules")).configure(SOURCES + TAXONOMY + toml("rules", *RULES))
    site.write("costs/june.csv", costs_csv(CHARGES))
    site.write("events/june.jsonl", jsonl(EVENTS))
    site.load()
    return site


def attributed(site, resource, columns):
    rows = site.rows("billing_attrib.fact_cost_attributed", columns, f"resource_id = '{resource}'")
    return sorted(tuple(row.values()) for row in rows)


def diff(site, text):
    proposed = rules_diff.read_proposal(site.write("other.toml", text), site.project.settings)
    return rules_diff.build(site.project, proposed, JUNE)


def stored_bytes(site):
    return {file: file.read_bytes() for file in site.project.settings.state_folder.glob("billing.*/*")} | {
        "warehouse": site.project.settings.duckdb_path.read_bytes()
    }


def values(report, key):
    return [tuple(row.values()) for row in section(report, key)]


def test_for_each_dimension_the_first_rule_that_sets_it_wins(site):
    assert attributed(site, "labelled", "env, app, service, vendor_service, env_rule, app_rule, service_rule") == [
        ("staging", ODD_APP, "Servers", "Compute", "staging", "{% label %}", "compute")
    ]


def test_a_row_that_no_rule_matches_is_labelled_and_kept(site):
    assert attributed(site, "stray", "env, app, attribution_method, cost_usd") == [("unattributed",) * 3 + (50,)]


def test_ten_cents_split_three_ways_sum_to_ten_cents_whatever_their_sign(site):
    thirds = [Decimal("0.033333333"), Decimal("0.033333333"), Decimal("0.033333334")]
    assert attributed(site, "dime", "cost_usd, attribution_method") == [(part, "fixed_split") for part in thirds]
    assert attributed(site, "refund", "-cost_usd") == [(part,) for part in thirds]
    assert attributed(site, "dime", "sum(usage_amount) as quantity, sum(attribution_weight) as weight") == [(10, 1)]


def test_an_event_split_follows_the_apps_of_the_taxonomy_in_its_spelling(site):
    assert attributed(site, "busy", "app, cost_usd, attribution_weight") == [("API", 2, 0.25), ("web", 6, 0.75)]


def test_a_day_without_events_loses_nothing(site):
    assert attributed(site, "quiet", "app, cost_usd, attribution_method") == [("unattributed", 7, "no_events")]


def test_a_credit_cannot_hide_a_gap_and_old_days_raise_no_alert(site):
    [(_, result)] = run_checks(site.project, [CHECK], JUNE)
    assert (result.passed, result.failing_days, result.alerts) == (False, [june(2), june(3)], [])
    assert result.details["largest_unmatched"].split("\n") == [
        f"aws / {HOSTILE} / {HOSTILE}: $50.00 lacks env and app",
        "aws / shop-prod / SQL: $7.00 lacks events to split by",
        "aws / Obscure: $4.00 lacks env and app",
    ]
    [(_, first_day)] = run_checks(site.project, [CHECK], Window.ending(june(1), 1))
    assert first_day.passed


def test_a_recent_breach_is_announced_once(site, tmp_path):
    copy = Site(shutil.copytree(site.folder, tmp_path / "copy"))
    for today in (4, 5, 6):
        copy.now = midnight(june(today))
        list(run_checks(copy.project, [CHECK], Window.inclusive(june(2), june(today))))
    [alert] = copy.alerts()
    assert "37.9% of cost over 2026-06-02 to 2026-06-03" in alert["body"]
    assert HOSTILE in alert["body"]


def test_pasted_rules_parse_and_cover_every_item_that_a_rule_can(site):
    with site.project.reader() as reader:
        pasted = printable(coverage.build(reader, site.project, JUNE).notes[-1])
    assert len(tomllib.loads(pasted)["rules"]) == 2
    report = diff(site, f"{site.file.read_text()}\n{pasted}")
    assert [row["unattributed_cost_usd"] for row in section(report, "coverage")] == [11, 7]
    assert section(report, "coverage")[1]["unattributed_share"] == 7 / Decimal("469.10")
    assert values(report, "idle_rules") == []


def test_a_diff_moves_only_the_difference_between_two_splits_and_stores_nothing(site):
    before = stored_bytes(site)
    halves = RULES[4] | {"split": {"app": {"web": 50, "API": 50}}}
    report = diff(site, toml("rules", *RULES[:4], halves, *RULES[5:]))
    assert [move[:5] for move in values(report, "moves")] == [
        ("prod", "unattributed", "prod", "API", Decimal("3.5")),
        ("prod", "unattributed", "prod", "web", Decimal("3.5")),
        ("prod", "web", "prod", "API", 2),
    ]
    assert stored_bytes(site) == before
    assert site.build() == []
    assert values(diff(site, site.file.read_text()), "moves") == []


def test_a_diff_names_rules_that_match_nothing_or_never_win(site):
    more = [
        {"name": "typo", "match": {"project": "shpo-*"}, "set": {"env": "prod"}},
        {"name": "@too | `late`", "match": {"project": "shop-*"}, "set": {"env": "prod"}},
        {"name": "half useful", "match": {"project": "shop-*"}, "set": {"env": "prod", "service": "Shop"}},
    ]
    report = diff(site, toml("rules", *RULES, *more))
    assert values(report, "idle_rules") == [
        ("typo", "matches nothing", None),
        ("@too | `late`", "shadowed", "shops, staging"),
    ]
    assert "| `` @too \\| `late` `` | `shadowed` | `shops, staging` |" in markdown(report)
    assert report.notes[0] == "$15.10 of underlying cost ($15.00 billed) would have its service set differently."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"has no \[\[rules\]\]"),
        ("[[rule]]\nname = 'x'", "Did you mean `rules`"),
        ("[[rules]]\nname = 'x'\nset = { app = 'wbe' }", "other.toml.*taxonomy.app does not list"),
    ],
)
def test_a_wrong_proposal_is_refused_rather_than_shown_as_moving_everything(site, text, cause):
    with pytest.raises(SettingsError, match=cause):
        diff(site, text)


def test_the_command_prints_markdown(site):
    site.write("none.toml", "rules = []")
    result = site.cli("rules", "diff", "none.toml", "--format", "markdown")
    assert "| `prod` | `web` | `unattributed` | `unattributed` | $306.03 | $306.00 |" in result.stdout, result.stderr
