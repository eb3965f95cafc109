"""The other tests here mean something only if their tools can say no."""

from decimal import Decimal

import pytest

from tests.warehouse.bigquery.site import BigQuerySite
from tests.warehouse.bigquery.tools import InvalidSqlError, Query, analyze, analyze_sent

pytestmark = pytest.mark.slow

LABELS = {"name": "labels", "type": "RECORD", "mode": "REPEATED", "fields": [{"name": "key", "type": "STRING"}]}
TABLES = {"p.d.costs": {"day": "date", "cost": "numeric", "name": "string"}, "p.d.nested": [LABELS]}


@pytest.mark.parametrize(
    "sql",
    [
        "select 1 from `p`.`d`.`costs` where name = 1",
        "select cast(name as varchar) from `p.d.costs`",
        "select 1 from `p.d.costs` where day = timestamp '2026-01-01'",
        "select 1 from `p.d.costs` where name ilike 'a'",
        "select cost as a, a + 1 from `p.d.costs`",
        "select cost as rows from `p.d.costs`",
        "select missing from `p.d.costs`",
        "delete from `p.d.costs`",
        "insert into `p.d.costs` (cost) select 1 / 3",
    ],
)
def test_the_analyzer_refuses_what_only_duckdb_accepts(sql):
    with pytest.raises(InvalidSqlError):
        analyze(sql, TABLES)


def test_the_analyzer_gives_the_types_of_a_valid_query():
    sql = "select cost, l.key from `p.d.costs`, `p`.`d`.`nested`, unnest(labels) as l where day = @day"
    assert analyze(sql, TABLES, {"day": "DATE"}) == {"cost": "NUMERIC", "key": "STRING"}


@pytest.mark.parametrize(
    ("amount", "divisor", "quotient"),
    [
        ("123456789012345.123456789", "3", Decimal("41152263004115.041152263")),
        ("0.000000001", "2", Decimal("0.000000001")),
        ("-0.000000001", "2", Decimal("-0.000000001")),
        ("1", "0", None),
    ],
)
def test_the_emulator_divides_numerics_exactly_and_rounds_halves_away_from_zero(tmp_path, amount, divisor, quotient):
    with BigQuerySite(tmp_path).configure("start_date = 2026-07-01").project.reader() as reader:
        sql = f"select safe_divide(cast('{amount}' as numeric), cast('{divisor}' as numeric)) as quotient"
        assert reader.query(sql) == [{"quotient": quotient}]


def test_a_statement_like_an_earlier_one_is_answered_with_its_own_values(tmp_path):
    sql = "select date '{}' as first, date '{}' as last, '{}' as load_id"
    with BigQuerySite(tmp_path).configure("start_date = 2026-07-01").project.reader() as reader:
        for values in (
            ("2026-07-01", "2026-07-02", "6a5e0c40aaaaaaaa"),
            ("2026-07-02", "2026-07-01", "6a5e0c40bbbbbbbb"),
            ("1111-01-02", "1111-01-01", "a000000000000000"),
        ):
            [row] = reader.query(sql.format(*values))
            assert tuple(map(str, row.values())) == values


@pytest.mark.parametrize(("day", "column"), [("2026-02-30", "DATE"), ("2026-02-28", "INT64")])
def test_a_statement_like_one_that_passed_is_refused_for_a_bad_day_or_another_column(day, column):
    def sent(day, column):
        table = {"schema": {"fields": [{"name": "day", "type": column}]}}
        return Query(f"select 1 from `p.d.t` where day = date '{day}'", {}, {}, {}, None, {"p.d.t": table})

    analyze_sent(sent("2026-02-28", "DATE"))
    with pytest.raises(InvalidSqlError):
        analyze_sent(sent(day, column))


def test_each_statement_is_analyzed_with_the_columns_that_its_table_had_then():
    def sent(asked, held):
        table = {"schema": {"fields": [{"name": held, "type": "STRING"}]}}
        return Query(f"select {asked} from `p.d.renamed`", {}, {}, {}, None, {"p.d.renamed": table})

    analyze_sent(sent("team", "team"), sent("squad", "squad"))
    with pytest.raises(InvalidSqlError, match="Unrecognized name: crew"):
        analyze_sent(sent("crew", "squad"), sent("crew", "crew"))
