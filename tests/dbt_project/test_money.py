"""The macro that splits an amount, at the limits of amounts and weights, on both engines."""

from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import floor
from pathlib import Path

import pytest
from jinja2 import Environment

from billing_assets.warehouse.duckdb.reader import DuckDbReader, connect
from tests.warehouse.bigquery.site import BigQuerySite
from tests.warehouse.bigquery.tools import analyze

MACROS = Path(__file__).parents[2] / "dbt/macros/money.sql"
SIZES = ["0.1", "999999999.999999999", "1000000000.000000001", "864000000000000000", f"{'9' * 24}.{'9' * 9}"]
WEIGHTS = [(1, 1), (1, 2), (120_000 * 10**6, 30_000 * 10**6), (1, 2**63 - 2), (2**62, 2**62 - 1)]
CASES = [(sign + size, *weights) for sign, size, weights in product(("", "-"), SIZES, WEIGHTS)]


def parts_sql(is_bigquery):
    numeric = "numeric" if is_bigquery else "decimal(38, 9)"
    names = {"on_bigquery": lambda: is_bigquery, "as_numeric": lambda value: f"cast({value} as {numeric})"}
    part_of = Environment().from_string(MACROS.read_text(), names).module.part_of_any
    rows = " union all ".join(
        f"select {n} as n, cast('{amount}' as {numeric}) as amount, cast({a} as int64) as a, cast({b} as int64) as b"
        for n, (amount, a, b) in enumerate(CASES)
    )
    first, second = part_of("amount", 0, "a", "a + b"), part_of("amount", "a", "b", "a + b")
    return f"select {first} as first_part, {second} as second_part from ({rows}) as cases order by n"


def assert_exact(rows):
    for (amount, a, b), row in zip(CASES, rows, strict=True):
        whole = Fraction(amount)
        rounded = Fraction(floor(abs(whole) * a / (a + b) * 10**9 + Fraction(1, 2)), 10**9) * (1 if whole > 0 else -1)
        assert {type(part) for part in row.values()} == {Decimal}
        assert list(row.values()) == [rounded, whole - rounded], (amount, a, b)


def test_any_amount_splits_exactly_by_any_weights():
    assert_exact(DuckDbReader(connect()).query(parts_sql(is_bigquery=False)))


@pytest.mark.slow
def test_it_splits_the_same_in_googlesql(tmp_path):
    sql = parts_sql(is_bigquery=True)
    assert set(analyze(sql).values()) == {"NUMERIC"}
    with BigQuerySite(tmp_path).configure("start_date = 2026-06-01").project.reader() as reader:
        assert_exact(reader.query(sql))
