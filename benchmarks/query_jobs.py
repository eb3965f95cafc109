"""`billing run` on a million query jobs of a thousand shapes, against a hand-written DuckDB load and rollup.

No two jobs have the same text, and none carries Google's hash. Set BILLING_BENCH_JOBS for another size.
"""

import os
import sys
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import sqlglot

from benchmarks.measure import Usage, billing, measure, verdict
from billing_assets.core.days import DAY, utc_now
from billing_assets.project import load_project
from billing_assets.reports import queries
from billing_assets.warehouse.duckdb.reader import connect

JOBS = int(os.environ.get("BILLING_BENCH_JOBS", 1_000_000))
SHAPES, DAYS = 1_000, 30
FIRST_DAY = utc_now().date() - DAYS * DAY

FLOOR_SQL = r"""
    create table raw as from read_json('jobs.jsonl');
    create table daily as
    select
        creation_time::date as day, md5(regexp_replace(query, '''[^'']*''|\b\d+\b', '?', 'g')) as query_id, user_email,
        count(*) as runs, sum(total_bytes_billed) * 6.25 / 2 ** 40 as cost_usd
    from raw where statement_type != 'SCRIPT' group by all
"""


def write_jobs(file: Path, jobs: int) -> None:
    connect().execute(
        f"""
        copy (
            select
                'acme' as project_id, 'job_' || md5(i::varchar) as job_id,
                timestamp '{FIRST_DAY}' + to_seconds(i * {DAYS * 86_400} // {jobs}) as creation_time,
                'service' || shape % 20 || '@acme.iam.gserviceaccount.com' as user_email,
                'DONE' as state, 'QUERY' as job_type, 'SELECT' as statement_type, false as cache_hit,
                (10 + hash(i) % 500) * 1048576 as total_bytes_billed, total_bytes_billed as total_bytes_processed,
                hash(i) % 100000 as total_slot_ms,
                [{{'project_id': 'acme', 'dataset_id': 'shop', 'table_id': 't' || shape % 50}}] as referenced_tables,
                [{{'key': 'team', 'value': 'team' || shape % 10}}] as labels,
                format(
                    'select merchant_id, sum(metric_{{}}) as total from `acme.shop.t{{}}` '
                    || 'where event_time >= timestamp ''{{}}'' and customer_id = {{}} and country = ''c{{}}'' '
                    || 'group by merchant_id order by total desc limit 100',
                    shape, shape % 50, creation_time, i, i % 200
                ) as query
            from (select i, i % {SHAPES} as shape from range({jobs}) as jobs(i))
        ) to '{file}'
        """
    )


def run(folder: Path, jobs: int) -> Usage:
    folder.mkdir()
    write_jobs(folder / "jobs.jsonl", jobs)
    (folder / "billing.toml").write_text(f"start_date = {FIRST_DAY}\n[sources.bigquery_jobs]\npath = 'jobs.jsonl'\n")
    return billing(folder, "run")


def totals(database: Path, table: str) -> tuple[int, int, Decimal]:
    with connect(database) as connection:
        sql = f"select count(distinct query_id), sum(runs), sum(cost_usd) from {table}"
        [(shapes, runs, cost)] = connection.execute(sql).fetchall()
    return shapes, runs, round(Decimal(cost), 2)


def most_parses_of_a_shape(folder: Path) -> int:
    """Only the report parses SQL."""
    project = load_project(folder / "billing.toml")
    with project.reader() as reader, mock.patch("sqlglot.parse_one", wraps=sqlglot.parse_one) as parser:
        queries.build(reader, project, project.history)
    texts = [call.args[0] for call in parser.call_args_list]
    return max(map(texts.count, texts))


def main() -> None:
    with TemporaryDirectory() as name:
        fixed = run(Path(name, "tiny"), DAYS)
        folder = Path(name, "full")
        ours = run(folder, JOBS)
        script = "import duckdb, sys; duckdb.connect('floor.duckdb').execute(sys.argv[1]).close()"
        floor = measure([sys.executable, "-c", script, FLOOR_SQL], folder)
        found = totals(folder / ".billing/billing.duckdb", "billing_marts.daily_query_cost")
        assert found == totals(folder / "floor.duckdb", "daily")
        print(f"{JOBS:,} jobs of {found[0]:,} shapes: billing run {ours}; with {DAYS} jobs {fixed}; floor {floor}")
        allowed = 4 * floor.seconds + fixed.seconds
        verdict("  Time, against four floors plus a run's fixed cost", ours.seconds, round(allowed, 1), " s")
        verdict("  Parses of any one shape", most_parses_of_a_shape(folder), 1, "")
