"""`billing sql` on the sample company. What keeps a query in is tested in `tests/warehouse/ad_hoc`."""

import json
from datetime import timedelta
from decimal import Decimal
from unittest import mock

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from billing_assets.cli.main import app
from billing_assets.reports import catalog, sql
from billing_assets.warehouse.ad_hoc.result import QueryError
from tests.harness import Site

pytestmark = pytest.mark.slow


def ask(site, query, most_rows=None):
    with site.project.reader() as reader:
        return sql.build(reader, site.project, query, most_rows)


def billing_sql(site, *arguments, stdin=None):
    with mock.patch("billing_assets.project.load_project", lambda given: site.project):
        return CliRunner().invoke(app, ["sql", *arguments], input=stdin, catch_exceptions=False)


def test_money_is_the_warehouses_to_the_last_place_in_every_format(demo):
    total = demo.total("billing_marts.daily_cost_detail")
    query = "select sum(cost_usd) as cost_usd, sum(cost_usd * 1000000000) as scaled from daily_cost_detail;"
    assert ask(demo, query).sections[0].rows == [{"cost_usd": total, "scaled": total * 10**9}]
    assert json.loads(billing_sql(demo, query, "--format", "json").stdout)["rows"][0]["cost_usd"] == f"{total:f}"
    assert billing_sql(demo, "-", "--format", "csv", stdin=query).stdout.splitlines()[1].startswith(f"{total:f},")
    assert f"{total.normalize():f}" in billing_sql(demo, query).stdout


def test_a_pivot_is_told_how_to_run_and_then_does(demo):
    pivot = "pivot daily_cost_by_vendor on vendor {} using sum(cost_usd) group by usage_date"
    with pytest.raises(QueryError, match="Put it inside one"):
        ask(demo, pivot.format(""))
    with pytest.raises(QueryError, match="must list its values"):
        ask(demo, f"select * from ({pivot.format('')})")
    rows = ask(demo, f"select sum(gcp) as gcp from ({pivot})".format("in ('gcp')")).sections[0].rows
    assert rows == [{"gcp": demo.total("billing_marts.daily_cost_by_vendor", "vendor = 'gcp'")}]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_a_file_in_another_encoding_is_named_as_such(demo, encoding):
    with pytest.raises(QueryError, match="not UTF-8"):
        billing_sql(demo, "-", stdin="select 'café'".encode(encoding))


def test_a_table_shows_every_row_as_it_is(demo):
    shown = billing_sql(demo, "select 2026 as year, 0.000000004 as cost_usd, 'x' || i as name from range(5) as t(i)")
    assert [line.split() for line in shown.stdout.splitlines() if line.strip().startswith("2026")] == [
        ["2026", "0.000000004", f"x{i}"] for i in range(5)
    ]


def test_a_result_says_when_it_was_built_and_which_sources_lack_days(demo):
    query = "select sum(cost_usd) from daily_cost_by_vendor"
    fresh, stale = ask(demo, query), ask(Site(demo.folder, demo.now + timedelta(days=10)), query)
    assert fresh.sections[1].rows == [{"built_at": demo.now, "status": "unfinished", "is_cut": False}]
    assert not [note for note in fresh.notes if note.startswith("Incomplete")]
    assert stale.sections[1].rows == [{"built_at": demo.now, "status": "incomplete", "is_cut": False}]
    assert [note for note in stale.notes if note.startswith("Incomplete: gcp has no data for 2026-12-1")]
    assert "built at 2026-12-17 14:00 UTC" in stale.notes[0]


@pytest.mark.parametrize(
    ("query", "caution"),
    [
        ("select sum(cost_usd) from monthly_cost_by_app", "never sum across them"),
        ("select avg(cost_usd) as mean from daily_cost_by_vendor", "not exact: mean"),
        ("select sum(cost_usd) from daily_query_cost", "Query costs are estimates"),
    ],
)
def test_a_figure_that_could_mislead_comes_with_a_caution(demo, query, caution):
    assert caution in " ".join(ask(demo, query).notes)


def test_a_long_result_is_cut_only_when_asked_and_says_so(demo, monkeypatch):
    assert not ask(demo, "from range(3)", 3).sections[1].rows[0]["is_cut"]
    cut = ask(demo, "from range(1000000000000)", 3)
    assert (len(cut.sections[0].rows), cut.sections[1].rows[0]["is_cut"]) == (3, True)
    assert cut.notes[0].startswith("Cut: the query has more than 3 rows")
    monkeypatch.setattr(sql, "MOST_ROWS", 5)
    with pytest.raises(QueryError, match="more than 5 rows"):
        billing_sql(demo, "from range(6)", "--format", "csv")


def test_any_value_and_any_name_survives_every_format(demo):
    query = """
        select 1 as a, 2 as a, 'nan'::double as nan, {'k': [1.5]} as nested, map {date '2026-01-01': 1} as by_day,
            interval 1 day as span, 1e35::decimal(38, 0) as huge, '=1+1' as formula, chr(27) || '[2J' as escape
    """
    [row] = json.loads(billing_sql(demo, query, "--format", "json").stdout, parse_constant=pytest.fail)["rows"]
    assert (row["a"], row["a_"], row["nan"], json.loads(row["nested"])) == (1, 2, "nan", {"k": ["1.500000000"]})
    assert Decimal(row["huge"]) > 10**34
    assert ",'=1+1," in billing_sql(demo, query, "--format", "csv").stdout
    assert "\x1b" not in billing_sql(demo, query).stdout


def test_a_mistyped_column_is_named_and_not_blamed_on_old_marts(demo):
    with pytest.raises(QueryError, match=r'"cost" not found(.|\n)*"cost_usd"'):
        ask(demo, "select cost from daily_cost_by_vendor")


def test_a_query_does_not_wait_for_a_run(demo):
    with FileLock(f"{demo.project.settings.duckdb_path}.lock"):
        assert ask(demo, "select count(*) as n from ops.incidents").sections[0].rows[0]["n"] > 0


def test_the_catalog_describes_exactly_the_columns_that_each_table_has(demo):
    with demo.project.reader() as reader:
        for name in catalog.table_names():
            described = catalog.build(demo.project, name).sections[0].rows
            actual = reader.query(f"describe from {reader.table(name)}")
            assert {row["column"] for row in described} == {row["column_name"] for row in actual}, name
            assert all(row["description"] and "{{" not in row["description"] for row in described), name
    assert "billing_marts.daily_cost_by_vendor" in billing_sql(demo, "--tables").stdout
    assert "underlying_cost_usd" in billing_sql(demo, "--columns", "daily_cost_by_vendor").stdout


def test_no_table_that_can_be_queried_holds_a_token(demo):
    project = demo.project
    tokens = [value for value in project.environ.values() if len(value) >= 8]
    with project.reader() as reader:
        everything = "".join(str(reader.query(f"from {reader.table(name)}")) for name in catalog.table_names())
    assert tokens
    assert [token for token in tokens if token in everything] == []
