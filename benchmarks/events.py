"""What ten million events add to `billing run`, against one hand-written DuckDB aggregation of them."""

import os
import sys
from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Usage, billing, measure, verdict
from billing_assets.core.days import DAY, utc_now
from billing_assets.warehouse.duckdb.reader import connect

EVENTS = int(os.environ.get("BILLING_BENCH_ROWS", 10_000_000))
DAYS = 30
REPEATS = 5
FORMATS = ("parquet", "csv", "jsonl")

COSTS = """
start_date = {first_day}
fixed_fees = [
    {{ vendor = "anthropic", monthly_usd = 900, from = {first_day} }},
    {{ vendor = "db", monthly_usd = 400, from = {first_day} }},
]
rules = [{{ name = "shared database", match.vendor = "db", set.env = "prod", split.app = "events" }}]
unit_metrics = [
    {{ name = "per_message", cost.vendor = "anthropic", events = "assistant.message" }},
    {{ name = "per_merchant", per = "merchant_id" }},
    {{ name = "per_user", events = "consumer.*", per = "user_id" }},
    {{ name = "per_order", cost.app = "api", events = "consumer.order_placed" }},
]
"""
FLOOR = """
    create table daily as
    select event_timestamp::date as day, event_type, app, merchant_id, user_id, count(*) as events
    from '{file}' group by all
"""


def write_events(file: Path, first_day: date) -> None:
    """Visits of twenty events, ten visits for each user, and about 400 merchants of skewed size."""
    with connect() as connection:
        connection.execute(f"""
            copy (
                with drawn as (
                    select range as n, hash(range // 20) % {EVENTS // 200 + 1} as person, hash(-range) % 20 as kind
                    from range({EVENTS})
                )
                select
                    timestamp '{first_day}' + to_seconds(n * {DAYS * 86_400} // {EVENTS}) as event_timestamp,
                    case
                        when kind < 14 then 'consumer.page_viewed'
                        when kind < 15 then 'consumer.order_placed'
                        when kind < 19 then 'assistant.message'
                        else 'merchant.catalog_synced'
                    end as event_type,
                    case when kind < 14 then 'web' when kind between 15 and 18 then 'assistant' else 'api' end as app,
                    'merchant-' || ((person % 500) * (person % 500) // 500) as merchant_id,
                    case when kind < 19 then 'user-' || person end as user_id
                from drawn
            ) to '{file}'
        """)


def quickest(attempts: Mapping[Path, Callable[[], Usage]]) -> list[float]:
    """Each one's best time, on an empty database. They take turns, so that a slow spell cannot fall on one alone."""
    seconds: dict[Path, list[float]] = {database: [] for database in attempts}
    for _ in range(REPEATS):
        for database, attempt in attempts.items():
            database.unlink(missing_ok=True)
            seconds[database].append(attempt().seconds)
    return [min(each) for each in seconds.values()]


def run_of(folder: Path, settings: str) -> dict[Path, Callable[[], Usage]]:
    folder.mkdir()
    (folder / "billing.toml").write_text(settings)
    return {folder / ".billing/billing.duckdb": partial(billing, folder, "run")}


def counted(database: Path, table: str) -> tuple[int, int]:
    with connect(database) as connection:
        [(rows, events)] = connection.execute(f"select count(*), sum(events) from {table}").fetchall()
    return rows, events


def main() -> None:
    first_day = utc_now().date() - DAYS * DAY
    costs = COSTS.format(first_day=first_day)
    for form in os.environ.get("BILLING_BENCH_FORMATS", ",".join(FORMATS)).split(","):
        with TemporaryDirectory() as name:
            folder = Path(name)
            file = folder / f"events.{form}"
            write_events(file, first_day)
            script = "import duckdb, sys; duckdb.connect('floor.duckdb').execute(sys.argv[1]).close()"
            command = [sys.executable, "-c", script, FLOOR.format(file=file)]
            floor, without, with_events = quickest(
                {
                    folder / "floor.duckdb": partial(measure, command, folder),
                    **run_of(folder / "without", costs),
                    **run_of(folder / "with", f"{costs}[events]\npath = '{file}'"),
                }
            )
            added = with_events - without
            warehouse = folder / "with/.billing/billing.duckdb"
            rows, events = counted(folder / "floor.duckdb", "daily")
            assert counted(warehouse, "billing_raw.events_daily_raw") == (rows, events)
            assert counted(warehouse, "billing_norm.fact_daily_events")[1] == events
        print(f"{form}: {events:,} events in {rows:,} groups add {added:.1f} s to {without:.1f} s; floor {floor:.1f} s")
        if added > 0:
            verdict("  Added time against the floor", added / floor, 3)
        else:
            print("  No verdict: the two runs differ by less than the machine's noise.")
