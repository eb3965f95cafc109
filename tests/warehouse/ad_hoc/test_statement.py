import pytest

from billing_assets.warehouse.ad_hoc.result import MOST_CHARACTERS, QueryError
from billing_assets.warehouse.ad_hoc.statement import parse
from billing_assets.warehouse.dialect import BIGQUERY, DUCKDB

COSTS, INCIDENTS = OFFERED = ["billing_marts.daily_cost", "ops.incidents"]

both_engines = pytest.mark.parametrize("dialect", [DUCKDB, BIGQUERY], ids=lambda dialect: dialect.engine)


@both_engines
@pytest.mark.parametrize(
    ("query", "tables"),
    [
        ("select ';' -- ; drop table x\n;", []),
        ("\N{BYTE ORDER MARK}select 1 from incidents", [INCIDENTS]),
        ("SELECT * FROM Billing_Marts.Daily_Cost", [COSTS]),
        ("(select 1 from daily_cost) union all (select (select 1 from incidents))", [COSTS, INCIDENTS]),
        ("with incidents as (select 1) select * from incidents", []),
        ("with incidents as (select * from incidents) select * from incidents", [INCIDENTS]),
        ("with a as (select 1), b as (select * from a) select * from b", []),
        ("select * from (with incidents as (select 1) select * from incidents) as a, incidents", [INCIDENTS]),
        ("with recursive n as (select 1 as i union all select i + 1 from n where i < 3) select * from n", []),
        ("select 1.5 * (t.a) from daily_cost as t, unnest([1, 2]) as n where t.a in (1)", [COSTS]),
    ],
)
def test_the_tables_that_a_query_reads_are_found(dialect, query, tables):
    assert parse(query, dialect, OFFERED).tables == tables


@both_engines
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (" -- nothing\n;", "is empty"),
        ("select 1; select 2", "several statements"),
        ("delete from ops.incidents where true", "starts with DELETE"),
        ("create table x as select 1", "starts with CREATE"),
        ("with a as (select 1) insert into ops.incidents select * from a", "would write"),
        ("describe incidents", "`--columns TABLE`"),
        ("from daily_cost |> limit 5 |> aggregate sum(cost_usd)", "Pipe syntax"),
        ("select 1 into x", "would write"),
        ("select from where", "not valid SQL at line 1"),
        ("select 'open", "quote or a comment"),
        ("select * from daily_costs", "Did you mean billing_marts.daily_cost?"),
        ("select * from dev_billing_marts.daily_cost", "Write billing_marts.daily_cost, without a project or a"),
        ("select * from other.ops.incidents", "Write ops.incidents"),
        ("select * from billing_raw.gcp_raw", "Only billing_marts and ops"),
        ("select * from ops.information_schema.tables", "Only billing_marts and ops"),
        ("select * from read_text('notes.txt')", "read_text() cannot be read"),
        pytest.param("select " + "(" * 5000 + "1" + ")" * 5000, "nested too deeply", id="deep"),
        pytest.param("select " + " " * MOST_CHARACTERS + "1", "the limit is 20,000", id="long"),
    ],
)
def test_anything_else_is_refused_with_its_cause(dialect, query, cause):
    with pytest.raises(QueryError) as refusal:
        parse(query, dialect, OFFERED)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("export data options (uri = 'gs://b/*') as select 1", "starts with EXPORT"),
        ("begin select 1; end", "starts with BEGIN"),
        ("execute immediate 'select 1'", "starts with EXECUTE"),
        ("call tools.tidy()", "starts with CALL"),
        ("select * from external_query('connection', 'select 1')", "external_query() cannot be read"),
        ("select tools.send(vendor) from daily_cost", "tools.send() cannot be called"),
        ("select `p.tools.send` /* */ (1)", "p.tools.send() cannot be called"),
        ("select safe.`tools`.upper('a')", "safe.tools.upper() cannot be called"),
        ("select `my-project`.net.host('a')", "my-project.net.host() cannot be called"),
        ("select ai.generate('a')", "ai.generate() cannot be called"),
        ("select * from ml.predict(model a.b, table ops.incidents)", "ml.predict() cannot be called"),
        ("select * from `billing_marts.daily_*`", "There is no table"),
    ],
)
def test_bigquerys_ways_out_are_refused(query, cause):
    with pytest.raises(QueryError) as refusal:
        parse(query, BIGQUERY, OFFERED)
    assert cause in str(refusal.value)


def test_bigquerys_own_prefixed_functions_can_be_called():
    query = "select safe.parse_date('%F', 'x'), net.host('a') from `ops.incidents`"
    assert parse(query, BIGQUERY, OFFERED).tables == [INCIDENTS]
