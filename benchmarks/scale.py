"""`billing run` on one and ten million rows, against a hand-written DuckDB script on the same file."""

import os
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Usage, billing, measure, verdict
from benchmarks.reference import REFERENCE
from billing_assets.warehouse.duckdb.reader import connect

ROWS = int(os.environ.get("BILLING_BENCH_ROWS", 10_000_000))
FIRST_DAY = "2024-09-01"
RESOURCES_PER_SAMPLE_ROW = 20

SERVICE_WORDS = ("compute", "storage", "queue", "balancing", "database", "watch", "private", "lambda")
# Each rule: the fact's column or `label`, a glob, and what it sets.
RULES = [
    ("label", "prod", "env", "prod"),
    ("label", "dev", "env", "dev"),
    *(("project", f"{digit}*", "env", "staging") for digit in range(1, 7)),
    *(("service", f"*{word}*", "app", word) for word in SERVICE_WORDS),
    *(("resource_id", f"*-{digit}", "app", f"team{digit}") for digit in range(4)),
]


def write_focus(file: Path, rows: int) -> None:
    """The real sample's 44 columns, tiled over 30 days with varied costs and resources."""
    sample = REFERENCE / "data/focus/focus_1_0_real.csv"
    connect().execute(
        f"""
        create table sample as from read_csv('{sample}', nullstr = 'NULL', types = {{
            'BillingAccountId': 'varchar', 'SubAccountId': 'varchar', 'AvailabilityZone': 'varchar'
        }});
        copy (
            select sample.* replace (
                cast(BilledCost * (0.5 + hash(tile, Id) % 1000 / 1000) as decimal(18, 11)) as BilledCost,
                ResourceId || '-' || tile // 30 % {RESOURCES_PER_SAMPLE_ROW} as ResourceId,
                timestamp '{FIRST_DAY}' + to_hours(tile % 30 * 24 + tile // 600 % 24) as ChargePeriodStart,
                timestamp '{FIRST_DAY}' + to_hours(tile % 30 * 24 + tile // 600 % 24 + 1) as ChargePeriodEnd
            )
            from range({rows // 500}) as tiles(tile), sample
        ) to '{file}'
        """
    )


def write_gcp(file: Path, rows: int) -> None:
    words = ", ".join(f"'Cloud {word}'" for word in SERVICE_WORDS)
    connect().execute(
        f"""
        copy (
            select
                '000000-AAAAAA' as billing_account_id,
                {{'id': 's', 'description': [{words}][i % 8 + 1]}} as service,
                {{'id': 'k', 'description': 'SKU ' || i % 200}} as sku,
                timestamp '{FIRST_DAY}' + to_hours(i * 720 // {rows}) as usage_start_time,
                usage_start_time + interval 1 hour as usage_end_time,
                usage_start_time + interval 5 hour as export_time,
                {{'id': i % 10 || '-project', 'name': 'p', 'labels': [{{'key': 'team', 'value': 'core'}}]}} as project,
                [{{'key': 'environment', 'value': ['prod', 'dev', 'test'][i % 10000 % 3 + 1]}}] as labels,
                {{'location': 'us-east1', 'region': 'us-east1'}} as location,
                {{'name': 'vm-' || i % 10000, 'global_name': '//compute/vm-' || i % 10000}} as resource,
                hash(i) % 100000 / 1000000 as cost, 'USD' as currency, 1.0::double as currency_conversion_rate,
                {{'amount_in_pricing_units': hash(i) % 1000 / 10, 'pricing_unit': 'hour'}} as usage,
                if(i % 5 = 0, [{{'name': 'discount', 'amount': -0.0001::double, 'type': 'DISCOUNT'}}], []) as credits,
                {{'month': '202409'}} as invoice, 'regular' as cost_type
            from range({rows}) as items(i)
        ) to '{file}'
        """
    )


COLUMNS = {
    "focus": {
        "label": "Tags ->> 'environment'",
        "project": "SubAccountId",
        "service": "ServiceName",
        "resource_id": "ResourceId",
        "day": "ChargePeriodStart::date",
        "cost": "BilledCost",
    },
    "gcp": {
        "label": "list_filter(labels, lambda l: l.key = 'environment')[1].value",
        "project": "project.id",
        "service": "service.description",
        "resource_id": "resource.name",
        "day": "usage_start_time::date",
        "cost": "cost::decimal(18, 9) + coalesce(list_sum([c.amount::decimal(18, 9) for c in credits]), 0)",
    },
}


def floor_sql(source: str) -> str:
    """Store the file, store the attributed rows, and sum by day."""
    columns = COLUMNS[source]

    def first_match(dimension: str) -> str:
        branches = (
            f"when lower({columns[column]}) like '{glob.replace('*', '%')}' then '{value}'"
            for column, glob, sets, value in RULES
            if sets == dimension
        )
        return f"case {' '.join(branches)} else 'unattributed' end as {dimension}"

    return f"""
        create table raw as from 'rows.parquet';
        create table attributed as select *, {first_match("env")}, {first_match("app")} from raw;
        create table daily as
        select {columns["day"]} as day, env, app, sum({columns["cost"]}) as cost_usd from attributed group by all;
    """


def settings(source: str) -> str:
    rules = (
        f"[[rules]]\nname = 'rule {n}'\nmatch.{'labels.environment' if column == 'label' else column} = '{glob}'\n"
        f"set.{sets} = '{value}'\n"
        for n, (column, glob, sets, value) in enumerate(RULES)
    )
    return f"start_date = {FIRST_DAY}\n[sources.{source}]\npath = 'rows.parquet'\n{''.join(rules)}"


def total(database: Path, table: str) -> Decimal:
    with connect(database) as connection:
        return Decimal(connection.execute(f"select sum(cost_usd) from {table}").fetchall()[0][0])


def compare(source: str, write: Callable[[Path, int], None], rows: int) -> tuple[Usage, Usage]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        write(folder / "rows.parquet", rows)
        (folder / "billing.toml").write_text(settings(source))
        script = "import duckdb, sys; duckdb.connect('floor.duckdb').execute(sys.argv[1]).close()"
        floor = measure([sys.executable, "-c", script, floor_sql(source)], folder)
        ours = billing(folder, "run")
        mart = total(folder / ".billing/billing.duckdb", "billing_marts.daily_cost_by_vendor")
        gap = mart - total(folder / "floor.duckdb", "daily")
    print(f"{source}, {rows:,} rows: billing run {ours}; floor {floor}; totals differ by ${abs(gap):.6f}", flush=True)
    # The fact rounds each row to nine places, and the floor keeps the file's eleven.
    assert abs(gap) <= rows * Decimal("0.0000000005")
    return ours, floor


def main() -> None:
    for source, write in (("focus", write_focus), ("gcp", write_gcp)):
        if source == "focus" and not REFERENCE.is_dir():
            print("focus: skipped, since the reference data is not here")
            continue
        small, _ = compare(source, write, ROWS // 10)
        large, floor = compare(source, write, ROWS)
        verdict("  Time against the floor", large.seconds / floor.seconds, 4)
        verdict("  Memory", large.gigabytes, 3, " GB")
        verdict("  Time, for ten times the rows", large.seconds / small.seconds, 10)
        verdict("  Memory, for ten times the rows", large.gigabytes / small.gigabytes, 2)
