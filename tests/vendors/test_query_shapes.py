import pytest
from hypothesis import given
from hypothesis import strategies as st

from billing_assets.analysis.query_costs.scans import parse
from billing_assets.vendors.bigquery_jobs import shapes
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.duckdb.reader import connect

ENGINE = connect()
TEXT = shapes.shortened("shape")


def shape(sql):
    inner = f"select {shapes.tidied(DUCKDB, shapes.marked(DUCKDB, '$1'))} as shape"
    return ENGINE.execute(f"select {TEXT}, {shapes.shape_id(DUCKDB, 'shape')} from ({inner})", [sql]).fetchall()[0]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select a from t where b = 'secret' and c = \"secret\"", "select a from t where b = ? and c = ?"),
        (r"select 'it\'s secret', 'ends in \\', x", "select ?, ?, x"),
        ("select '''it's\nsecret''', \"\"\"a \" secret\"\"\", x", "select ?, ?, x"),
        (r"select r'\d secret', B'secret', rb'''secret''', '', x", "select ?, ?, ?, ?, x"),
        ("select 4111111111111111, 1.5, .5, 1e-9, 2.5E+3, 0xFF, col1, t2.c3", "select ?, ?, ?, ?, ?, ?, col1, t2.c3"),
        ("select a -- it's secret\n, b # secret\n/* secret\n' */ from t // secret", "select a , b from t"),
        ("select '-- no comment', '/*', a, '*/' from t", "select ?, ?, a, ? from t"),
        ("select a from `my--proj-12.d.it's` where b = 'secret'", "select a from `my--proj-12.d.it's` where b = ?"),
        ("select a - 7, b-7 from my-proj-12.d.t", "select a - ?, b-? from my-proj-12.d.t"),
        ("selec oops from where x = 'secret, never closed", "selec oops from where x = ?"),
        ("select a /* secret, never closed", "select a"),
        ("select ` from t where a = 'secret'", "select ` from t where a = ?"),
        ("execute immediate 'select \"secret\"';", "execute immediate ?"),
    ],
)
def test_literals_and_comments_are_removed_whether_or_not_the_sql_parses(sql, expected):
    assert shape(sql)[0] == expected


@given(st.text(st.sampled_from("s'\"\\`-#/*\n 1?é")), st.sampled_from(["'", '"', "'''", '"""']))
def test_nothing_inside_a_string_survives(content, quote):
    escaped = content.replace("\\", "\\\\").replace(quote[0], f"\\{quote[0]}")
    assert shape(f"select a from t where b = {quote}{escaped}{quote} and c")[0] == "select a from t where b = ? and c"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("select a from t where d = date '2026-07-01'", "SELECT a\n  FROM t WHERE d=DATE '2026-07-02'; -- run 7"),
        ("select a from t where b in (1)", "select a from t where b in (-1, 2, 3)"),
        ("select a from t where b in unnest(['x'])", "select a from t where b in unnest(['x', 'y'])"),
        ("insert t values (1, 'a')", "insert t values (2, 'b'), (3, 'c')"),
        ("select a from `p.d.events_20260701`", "select a from `p.d.events_20260702`"),
        ("select a from d.import_2026_07_01", "select a from d.import_2026_07_02_0300"),
        (f"select a from d.stg_{'3f' * 16}", f"select a from d.stg_{'a0' * 16}"),
        (
            "select a from `p.d.tmp_0b7e6a2c-11aa-4f00-9c1d-123456789012`",
            "select a from `p.d.tmp_f47ac10b_58cc_4372_a567_0e02b2c3d479`",
        ),
    ],
)
def test_runs_of_one_query_have_one_shape(one, other):
    assert shape(one)[1] == shape(other)[1]


@pytest.mark.parametrize("other", ["select a from `p-2.d.t1`", "select a from `p-1.d.t2`", "select b from `p-1.d.t1`"])
def test_another_table_or_column_is_another_shape(other):
    assert shape("select a from `p-1.d.t1`")[1] != shape(other)[1]


def test_a_text_that_was_cut_short_is_not_diagnosed_as_if_it_had_no_filter():
    text, _ = shape(f"select a from t {'x' * shapes.LONGEST_TEXT} where day = 1")
    assert len(text) < shapes.LONGEST_TEXT + 10
    assert parse(text) is None
