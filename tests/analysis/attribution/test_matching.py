"""Globs as SQL, and the settings that are refused."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from billing_assets.analysis.attribution.matching import match_sql
from billing_assets.analysis.attribution.suggested_rules import glob_for
from billing_assets.config.attribution import Match, matches_any
from billing_assets.config.settings import Settings
from billing_assets.core.errors import SettingsError
from billing_assets.warehouse.dialect import BIGQUERY, DUCKDB
from billing_assets.warehouse.duckdb.reader import DuckDbReader, connect
from tests.warehouse.bigquery.site import BigQuerySite
from tests.warehouse.bigquery.tools import analyze

DUCK = DuckDbReader(connect())
CASES = [
    ("*-prod", "Shop-PROD", True),
    ("*-prod", "shop-prod-2", False),
    ("shop-?", "shop-é", True),
    ("shop-?", "shop-", False),
    ("CAFÉ", "café", True),
    ("İstanbul", "İstanbul", True),
    ("100%", "100%", True),
    ("100%", "1000", False),
    ("a_b*c", "axb c", False),
    ("a.b*c", "axb c", False),
    ("[ab]?", "[ab]!", True),
    ("[ab]", "a", False),
    ('o\'brien "x"', 'O\'Brien "X"', True),
    ("x' or '1'='1", "anything", False),
    ("c:\\data\\", "C:\\data\\", True),
    ("c:\\*\\d", "C:\\new\\D", True),
    ("@name*", "@name", True),
    ("a*b", "a\nb", True),
    ("(none)", None, True),
    ("(None)", "", True),
    ("(none)", "shop", False),
    ("(n*", None, False),
]


def select(dialect, match, project=None, labels="{}"):
    value = "cast(null as string)" if project is None else dialect.text(project)
    row = f"select {value} as project, {dialect.text(labels)} as labels"
    return f"select coalesce({match_sql(dialect, Match(**match))}, false) as found from ({row}) as item"


def matches(match, **row):
    return DUCK.query(select(DUCKDB, match, **row))[0]["found"]


@pytest.mark.parametrize(("glob", "value", "expected"), CASES)
def test_only_star_and_question_mark_are_special_and_case_is_ignored(glob, value, expected):
    assert matches({"project": glob}, project=value) is expected
    assert matches_any(value, [glob]) is expected


@pytest.mark.slow
def test_globs_mean_the_same_in_googlesql(tmp_path):
    selects = [select(BIGQUERY, {"project": glob}, value) for glob, value, _ in CASES]
    sql = "select " + ", ".join(f"({each}) as case_{n}" for n, each in enumerate(selects))
    analyze(sql, {})
    with BigQuerySite(tmp_path).configure("start_date = 2026-06-01").project.reader() as reader:
        assert list(reader.query(sql)[0].values()) == [expected for _, _, expected in CASES]


@given(st.text("aB*?%_.\\'$(", min_size=1, max_size=5), st.text("Ab%_.\\'$(", max_size=5))
def test_a_glob_agrees_with_a_plain_regular_expression(glob, value):
    pattern = re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".")
    assert matches({"project": glob}, project=value) is bool(re.fullmatch(pattern, value, re.IGNORECASE))


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=20), st.sampled_from([1, 40])
)
def test_a_suggested_glob_is_valid_and_matches_its_own_name(name, times):
    assert matches({"project": glob_for(name * times)}, project=name * times)


def test_a_missing_value_matches_no_glob_but_an_empty_match_takes_all():
    assert not matches({"project": "*"})
    assert not matches({"labels": {"team": "*"}})
    assert matches({})


def test_none_matches_a_label_that_is_not_there():
    match = {"labels": {"team": ["(none)", "growth"]}}
    found = [matches(match, labels=labels) for labels in ("{}", '{"team": "growth"}', '{"team": "payments"}')]
    assert found == [True, True, False]


def test_every_column_and_label_must_match_one_of_its_globs():
    match = {"project": ["a", "b"], "labels": {"k8s.io/Team's": "pay*"}}
    assert matches(match, project="B", labels='{"K8s.io/team\'s": "Payments"}')
    assert not matches(match, project="c", labels='{"k8s.io/team\'s": "payments"}')
    assert not matches(match, project="b", labels='{"k8s": {"io/team\'s": "payments"}}')


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({}, "changes nothing"),
        ({"set": {"app": "web"}, "split": {"app": "events"}}, "both set and split"),
        ({"split": {"app": {"web": 0}}}, "weights above zero"),
        ({"split": {"app": "event"}}, 'use "events"'),
        ({"set": {"app": "wbe"}}, "Did you mean `web`"),
        ({"split": {"app": {"web": 1, "other": 1}}}, "taxonomy.app does not list"),
        ({"match": {"projct": "x"}, "set": {"env": "prod"}}, "Did you mean `project`"),
        ({"match": {"project": []}, "set": {"env": "prod"}}, "empty list"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_cause(rule, cause):
    document = {"start_date": "2026-06-01", "taxonomy": {"app": ["web"]}, "rules": [{"name": "r", **rule}]}
    with pytest.raises(SettingsError, match=cause):
        Settings.parse(document, Path("billing.toml"))


@pytest.mark.parametrize(
    ("table", "key", "more"), [("unit_metrics", "cost", {}), ("budgets", "match", {"monthly_usd": 1})]
)
@pytest.mark.parametrize("dimension", ["app", "team"])
def test_a_filter_on_a_value_that_the_taxonomy_lacks_is_refused(table, key, more, dimension):
    def parse(*globs):
        entry = {"name": "one", key: {dimension: globs}, **more}
        Settings.parse({"start_date": "2026-06-01", "taxonomy": {dimension: ["web"]}, table: [entry]}, Path("b.toml"))

    parse("WEB", "w*", "unattributed")
    with pytest.raises(SettingsError, match=f"{table}: `one` matches {dimension} `wbe`.*Did you mean `web`"):
        parse("web", "wbe")
