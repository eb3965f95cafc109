"""What suggested rules read from names and labels."""

import json
import tomllib
from decimal import Decimal
from pathlib import Path

import pytest

from billing_assets.analysis.attribution.suggested_rules import suggest_rules
from billing_assets.config.attribution import matches_any
from billing_assets.config.settings import Settings


def suggested(project, service="Compute", marked=(), **taxonomy):
    """The rules, once the settings have taken them."""
    document = {"start_date": "2026-06-01", "taxonomy": taxonomy}
    item = {"vendor": "gcp", "project": project, "service": service}
    item |= {f"lacks_{name}": True for name in ("env", "app", *taxonomy)}
    blank = {"environment": None, "labels": "{}", "project_labels": None, "absolute_cost_usd": Decimal(1)}
    [text] = suggest_rules([item], [item | blank | each for each in marked], Settings.parse(document, Path("b.toml")))
    return Settings.parse(document | tomllib.loads(text), Path("b.toml")).rules


@pytest.mark.parametrize(
    ("project", "allowed", "env"),
    [
        ("shop", [], "prod"),
        ("shop-staging", [], "staging"),
        ("ShopStaging2", [], "staging"),
        ("shop-stg", ["prod", "staging"], "staging"),
        ("shop-staging", ["production", "stage"], "stage"),
        ("shop-staging", ["prod", "dev"], "dev"),
        ("shop-staging", ["prod"], None),
        ("shop-pre-prod", ["prod", "staging"], "staging"),
        ("non-prod", [], "dev"),
        ("staging-copy-of-prod", ["prod", "staging"], "staging"),
        ("shop-prd", ["dev", "production"], "production"),
        ("shop-prod-eu", ["prod", "prod-eu"], "prod-eu"),
        ("shop-demo", ["prod", "demo"], "demo"),
        ("devices-latest", ["dev", "test", "prod"], "prod"),
        ("ocid1.aa9qa7dev", [], "prod"),
        ("shop-prod", ["dev", "live"], "live"),
        ("shop", ["blue", "green"], "blue"),
    ],
)
def test_the_env_is_the_one_that_the_name_says(project, allowed, env):
    [rule] = suggested(project, env=allowed)
    assert rule.sets.get("env") == env


@pytest.mark.parametrize(
    ("project", "service", "targets"),
    [
        ("acme-data-platform", "Compute", {"app": "data-platform"}),
        ("web-growth", "Gemini API", {"app": "web", "team": "Growth"}),
        ("shop", "api", {"app": "api"}),
        ("GrowthChart", "Compute", {"app": "platform"}),
        ("webhooks", "Compute", {"app": "platform"}),
    ],
)
def test_a_known_app_or_team_in_a_name_is_proposed_and_no_team_is_made_up(project, service, targets):
    [rule] = suggested(project, service, app=["api", "web", "platform", "data-platform"], team=["Growth"])
    assert rule.sets == {"env": "prod", **targets}


def test_labels_that_differ_within_an_item_get_narrower_rules_first():
    marked = [
        {"labels": json.dumps({"managed-by": "api", "k8s.io/app": "x", "app": "web"})},
        {"environment": "staging"},
        {"labels": json.dumps({'a"b': "api", "n": 1})},
        {"labels": "not JSON"},
    ]
    rules = suggested("shop", marked=marked, app=["platform", "web", "api"])
    assert [(rule.match.environment, rule.match.labels, rule.sets) for rule in rules] == [
        (("staging",), {}, {"env": "staging"}),
        ((), {"app": ("web",)}, {"app": "web"}),
        ((), {}, {"env": "prod", "app": "platform"}),
    ]


@pytest.mark.parametrize("column", ["project", "service"])
def test_a_rule_for_an_item_that_lacks_a_name_takes_no_cost_that_has_one(column):
    [rule] = suggested(**{"project": "shop", column: None})
    globs = getattr(rule.match, column)
    assert matches_any(None, globs)
    assert not matches_any("shop-staging", globs)
