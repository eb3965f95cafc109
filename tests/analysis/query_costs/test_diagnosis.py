from dataclasses import replace
from decimal import Decimal

import pytest

from billing_assets.analysis.query_costs.diagnosis import diagnose
from billing_assets.analysis.query_costs.savings import Lever, Spend
from billing_assets.analysis.query_costs.table_layouts import Layout

GIB, MIB = 2**30, 2**20
PRICE = Decimal("6.25") / 2**40
DAILY = Spend(Decimal(30), 100 * GIB, PRICE)
COLUMNS = {"day": "DATE", "seen_at": "TIMESTAMP", "shop": "STRING", "user": "STRING", "kind": "STRING", "n": "INT64"}
PLAIN = Layout("p.d.t", COLUMNS, "day", total_bytes=500 * GIB, recent_bytes=50 * GIB, partition_count=300)
BY_LOAD = replace(PLAIN, column_types=COLUMNS | {"_partitiontime": "TIMESTAMP"}, partition_column="_partitiontime")
CLUSTERED = replace(PLAIN, clustering_columns=("shop", "user"))
SMALL = Layout("p.d.shops", {"shop": "STRING", "day": "DATE"}, total_bytes=MIB)


def findings(sql, layout=PLAIN, spend=DAILY, tables=("p.d.t",)):
    return {each.kind: each for each in diagnose(sql, tables, spend, {"p.d.t": layout, "p.d.shops": SMALL})}


def scan_kinds(*arguments, **options):
    return {kind for kind, each in findings(*arguments, **options).items() if not each.is_about_table}


@pytest.mark.parametrize(
    ("kind", "layout", "sql"),
    [
        ("other_time_column", PLAIN, "select n from d.t where seen_at >= timestamp ?"),
        ("other_time_column", BY_LOAD, "select n from `p.d.t` where date(seen_at) = current_date()"),
        ("other_time_column", BY_LOAD, "with a as (select seen_at as ts, n from d.t) select n from a where ts > ?"),
        ("not_partitioned", replace(PLAIN, partition_column=None), "select n from d.t where day = ?"),
        ("no_partition_filter", PLAIN, "select n from d.t"),
        ("no_partition_filter", PLAIN, "select n from d.t where day = ? or kind = ?"),
        ("no_partition_filter", PLAIN, "select n from d.t where day is not null"),
        ("no_partition_filter", PLAIN, "select n from d.t join d.shops as s using (shop) where s.day = ?"),
        ("no_partition_filter", PLAIN, "create table d.x as select n from d.t"),
        ("wrapped_partition_column", PLAIN, "select n from d.t where cast(day as string) = ?"),
        ("wrapped_partition_column", PLAIN, "select n from d.t where extract(month from day) = ?"),
        ("subquery_partition_bound", PLAIN, "select n from d.t where day = (select max(day) from d.shops)"),
        ("subquery_partition_bound", PLAIN, "select n from d.t where day in (select day from d.shops)"),
        ("select_star", PLAIN, "select * from d.t where day = ?"),
        ("select_star", PLAIN, "select * from (select e.* from d.t as e) where day = ? limit ?"),
        ("select_star", replace(PLAIN, total_bytes=100 * GIB), "select n from (select * from d.t) where day > ?"),
        ("clustering_unused", CLUSTERED, "select n from d.t where day = ? and kind = ?"),
        ("clustering_out_of_order", CLUSTERED, "select n from d.t where day = ? and user in (?)"),
    ],
)
def test_each_kind_of_waste_is_found_with_evidence_a_change_and_a_saving(kind, layout, sql):
    assert scan_kinds(sql, layout) == {kind}
    found = findings(sql, layout)[kind]
    assert "p.d.t" in found.evidence
    assert found.change and found.assumption
    assert 0 < found.saving_usd < DAILY.runs * DAILY.bytes_per_run * PRICE
    assert "7070707" not in found.evidence


@pytest.mark.parametrize(
    ("layout", "sql"),
    [
        (PLAIN, "select n from d.t where seen_at >= timestamp ? and day >= date ?"),
        (BY_LOAD, "select n from d.t where seen_at >= ? and _PARTITIONDATE between ? and ?"),
        (BY_LOAD, "select n from d.t where date(_PARTITIONTIME) = date_sub(current_date(), interval ? day)"),
        (PLAIN, "select n from d.t where (day = ? or day = ?) and kind = ?"),
        (PLAIN, "select n from d.t where day >= first_day"),
        (PLAIN, "select n from d.t where DAY in unnest(@days)"),
        (PLAIN, "with a as (select * from d.t), b as (select day as d, n from a) select n from b where d = ?"),
        (PLAIN, "select n from (select day, n from d.t union all select day, n from d.t) where day = ?"),
        (PLAIN, "select n from d.t join d.shops as s on t.day = s.day where s.day = ?"),
        (PLAIN, "select n from d.t join d.shops as s using (day) where s.day = ?"),
        (PLAIN, "with t as (select ? as n) select n from t"),
        (PLAIN, "select n from d.some_view"),
        (PLAIN, "select n from d.t where date_trunc(day, month) = ?"),
        (PLAIN, "select n from d.t where extract(year from day) = ?"),
        (PLAIN, "select n from d.t where day = (select date_sub(current_date(), interval ? day))"),
        (PLAIN, "select n from d.t where day = (select max(day) from d.shops) and day > ?"),
        (PLAIN, "select count(*) from d.t where day = ?"),
        (PLAIN, "select * from (select shop, n from d.t where day = ?)"),
        (PLAIN, "select n from (select * from d.t) where day = ?"),
        (PLAIN, "select ? from d.shops where exists (select * from d.t where day = ?)"),
        (CLUSTERED, "select n from d.t where day = ? and user = ? and shop = ?"),
        (CLUSTERED, "select n from d.t where day = ? and shop = ? and kind = ?"),
        (CLUSTERED, "select n from d.t where day = ?"),
        (replace(PLAIN, partition_column=None), "select n from d.t where kind = ?"),
        (Layout("p.d.t"), "select n from d.t where seen_at > ?"),
    ],
)
def test_a_near_miss_gets_no_advice(layout, sql):
    assert scan_kinds(sql, layout) == set()
    assert "partition_filter_not_required" in findings(sql, PLAIN), "the statement must have parsed"


def test_a_small_table_in_a_dear_query_is_not_blamed():
    sql = "select s.* from d.t join d.shops as s using (shop) where t.day = ?"
    assert scan_kinds(sql, tables=("p.d.shops", "p.d.t")) == set()


@pytest.mark.parametrize(
    ("kind", "change", "fires"),
    [
        ("partition_filter_not_required", {}, True),
        ("partition_filter_not_required", {"requires_partition_filter": True}, False),
        ("partition_filter_not_required", {"total_bytes": GIB}, False),
        ("partition_filter_not_required", {"partition_column": None}, False),
        ("near_partition_limit", {"partition_count": 9_200}, True),
        ("near_partition_limit", {"partition_count": 9_200, "partition_expiration_days": 730}, True),
        ("near_partition_limit", {"partition_count": 8_760, "partition_expiration_days": 365}, False),
        ("near_partition_limit", {"partition_count": 4_000}, False),
    ],
)
def test_a_table_at_risk_is_named(kind, change, fires):
    assert (kind in findings("select n from d.t where day = ?", replace(PLAIN, **change))) is fires


@pytest.mark.parametrize(
    ("sql", "runs_a_day", "expected"),
    [
        ("select shop, sum(n) from d.t where day > ? group by ?", 24, {"repeated_aggregate"}),
        ("select * from (select count(*) from d.t where day > ?)", 288, {"repeated_aggregate", "frequent_runs"}),
        ("select shop, sum(n) from d.t where day > ? group by ?", 1, set()),
        ("select sum(n) over (partition by shop) from d.t where day > ?", 24, set()),
        ("insert d.summary select sum(n) from d.t where day > ?", 24, set()),
    ],
)
def test_only_an_aggregate_that_is_repeated_is_worth_storing(sql, runs_a_day, expected):
    assert scan_kinds(sql, spend=replace(DAILY, runs=Decimal(30 * runs_a_day))) == expected


def test_advice_runs_from_storing_the_aggregate_to_fewer_runs():
    found = findings("select count(*) from d.t where seen_at > ?", spend=replace(DAILY, runs=Decimal(30 * 288)))
    levers = [each.lever for each in found.values()]
    assert levers == [Lever.PRE_AGGREGATE, Lever.FEWER_BYTES, Lever.FEWER_BYTES, Lever.FEWER_RUNS]
    assert "PARTITION BY DATE(seen_at)" in found["other_time_column"].change


def test_a_saving_never_counts_a_run_below_the_minimum():
    spend = Spend(Decimal(100_000), 30 * MIB, PRICE)
    layout = replace(PLAIN, recent_bytes=1)
    saving = findings("select n from d.t", layout, spend)["no_partition_filter"].saving_usd
    assert saving == 100_000 * 20 * MIB * PRICE
    assert replace(spend, bytes_per_run=10 * MIB).saving_if_stored(refreshes=30) == 0


def test_pruning_saves_the_share_of_the_table_that_is_old():
    saving = findings("select n from d.t")["no_partition_filter"].saving_usd
    assert round(saving, 2) == Decimal("16.48")  # 30 runs of 90 GiB less


@pytest.mark.parametrize("sql", ["selec * form d.t (", "call d.refresh(?)", "select " + "(" * 5000])
def test_sql_that_does_not_parse_gets_no_advice(sql):
    assert findings(sql) == {}
