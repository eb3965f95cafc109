"""Two years of marts for 5,000 resources: `billing serve` under 20 readers who never pause, then every answer."""

import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import date
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from threading import Thread

import psutil

from benchmarks.answers import measure_answers
from benchmarks.measure import verdict
from benchmarks.query_jobs import write_jobs
from billing_assets.checks.runner import all_checks, run_checks
from billing_assets.core.days import DAY, Window, utc_now
from billing_assets.pipeline.build.dbt_command import Dbt
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.ingest.load import load_source
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.project import load_project
from billing_assets.warehouse.duckdb.reader import connect

RESOURCES = int(os.environ.get("BILLING_BENCH_RESOURCES", 5000))
DAYS = 730
JOBS = 30_000
READERS = 20

ADDRESSES = (
    "/?to={last}",
    "/history?to={last}",
    "/history?to={last}&group_by=app&from={year_before}&period=month",
    "/history?to={last}&vendor=aws",
    "/history?to={last}&vendor=aws&service=Service+0",
    "/unit-economics?to={last}",
    "/queries?to={last}",
    "/health?to={last}",
    "/admin/billing/daily?to={last}",
    "/admin/billing/daily?to={last}&group_by=resource_id&period=all&vendor=aws",
    "/admin/billing/top-drivers?to={last}",
    "/admin/billing/forecast?to={last}",
    "/admin/billing/unit-economics/daily?to={last}",
)

SETTINGS = """
sources.focus.path = "costs.parquet"
sources.bigquery_jobs.path = "jobs.jsonl"
events.path = "events.parquet"
revenue.path = "revenue.csv"
rules = [
    { name = "staging", match.project = "*-0", set.env = "staging" },
    { name = "production", set.env = "prod" },
    { name = "web", match.resource_id = "*1", set.app = "web" },
    { name = "api", match.resource_id = ["*2", "*3"], set.app = "api" },
    { name = "platform", set.app = "platform" },
]
unit_metrics = [{ name = "cost_per_merchant", per = "merchant_id" }, { name = "cost_per_event" }]
budgets = [{ name = "production", match.env = "prod", monthly_usd = 50000 }]
"""


def write_inputs(folder: Path, days: Window) -> None:
    """Every resource has a cost on every day: 4 vendors, 40 services, 500 merchants. The last 30 have query jobs.

    Four services are language models and ten are machines, which savings look at. One has just risen fivefold.
    """
    write_jobs(folder / "jobs.jsonl", JOBS)
    (folder / "billing.toml").write_text(f"start_date = {days.start}\n{SETTINGS}")
    each_day = f"range(timestamp '{days.start}', timestamp '{days.end}', interval 1 day) as days(day)"
    connect().execute(
        f"""
        copy (
            select
                if(n % 40 = 1 and day > date '{days.last - 5 * DAY}', 5, 1)
                    * cast(0.2 + hash(day, n) % 1000 / 10000 as decimal(18, 9)) as BilledCost, 'USD' as BillingCurrency,
                ['AWS', 'Microsoft', 'Oracle', 'Acme'][n % 4 + 1] as ProviderName, ProviderName as InvoiceIssuerName,
                'payer' as BillingAccountId, 'project-' || n // 40 % 5 as SubAccountId,
                date_trunc('month', day) as BillingPeriodStart,
                BillingPeriodStart + interval 1 month as BillingPeriodEnd,
                day as ChargePeriodStart, day + interval 1 day as ChargePeriodEnd, 'Usage' as ChargeCategory,
                if(n % 40 >= 36, 'Bedrock ', 'Service ') || n % 40 as ServiceName,
                if(n % 40 < 10, 'Compute', 'Other') as ServiceCategory,
                if(n % 40 < 10, 24, null) as ConsumedQuantity, if(n % 40 < 10, 'Hours', null) as ConsumedUnit,
                'resource-' || n // 7 || '-' || n % 7 as ResourceId
            from {each_day}, range({RESOURCES}) as resources(n)
        ) to '{folder / "costs.parquet"}';
        copy (
            select
                day as event_timestamp, 'order' as event_type, 'web' as app,
                'merchant-' || n as merchant_id, 'user-' || n as user_id
            from {each_day}, range(500) as merchants(n)
        ) to '{folder / "events.parquet"}';
        copy (
            select
                'merchant-' || n as merchant_id, 40 + n as amount, cast(day as date) as "date",
                "date" as period_start, cast(day + interval 1 month as date) as period_end
            from {each_day}, range(500) as merchants(n) where dayofmonth(day) = 1
        ) to '{folder / "revenue.csv"}'
        """
    )


def build_marts(folder: Path) -> None:
    """The real pipeline, less Dagster, which would spend minutes recording two years of partitions."""
    project = load_project(folder / "billing.toml")
    for source in project.sources:
        load_source(project, source, None)
    with project.warehouse() as warehouse:
        for step in read_plan(warehouse, project).builds():
            build(project, warehouse, Dbt(project), step, lambda result: None)
    list(run_checks(project, all_checks(project), project.history))


@contextmanager
def serving(folder: Path) -> Iterator[int]:
    command = [sys.executable, "-m", "billing_assets", "--config", str(folder / "billing.toml"), "serve", "--port", "0"]
    environment = os.environ | {"BILLING_ADMIN_TOKEN": ""}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.findall(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[0])
            # Left unread, its errors would fill the pipe and stop it.
            Thread(target=sys.stderr.writelines, args=[server.stderr], daemon=True).start()
            yield port
        finally:
            server.terminate()


def tour(last: date) -> list[str]:
    """Every address once, for the days that end on `last`, in an order of its own."""
    addresses = [each.format(last=last, year_before=last - 364 * DAY) for each in ADDRESSES]
    return random.Random(str(last)).sample(addresses, len(addresses))


def read(port: int, tours: Sequence[Sequence[str]]) -> tuple[list[float], int]:
    """A reader for each tour, all at once. Returns every request's seconds, and how many failed."""

    def walk(addresses: Sequence[str]) -> list[tuple[float, int]]:
        results = []
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for address in addresses:
                started = time.perf_counter()
                connection.request("GET", address)
                response = connection.getresponse()
                response.read()
                results.append((time.perf_counter() - started, response.status))
        return results

    with ThreadPoolExecutor(len(tours)) as pool:
        results = [result for walked in pool.map(walk, tours) for result in walked]
    return [seconds for seconds, _ in results], sum(status != 200 for _, status in results)


def measure_readers(folder: Path, today: date) -> None:
    usual = [random.Random(reader).sample(tour(today), len(ADDRESSES)) for reader in range(READERS)]
    rounds = (
        ("Empty cache, 20 readers of the same pages", usual, 1),
        ("From cache, 20 readers", [addresses * 5 for addresses in usual], 0.2),
        ("Uncached, one reader", [[*tour(today - 31 * DAY), *tour(today - 32 * DAY)]], 1),
        ("Uncached, 20 readers, no two requests alike", [tour(today - (n + 1) * DAY) for n in range(READERS)], 1),
    )
    with serving(folder) as port:
        read(port, [["/docs"]])  # returns once the server is up
        for label, tours, most in rounds:
            seconds, errors = read(port, tours)
            print(f"{label}: {len(seconds)} requests, median {median(seconds):.3f} s")
            verdict("  95th percentile", quantiles(seconds, n=20, method="inclusive")[-1], most, " s")
            verdict("  Errors", errors, 0, "")
        memory = sum(process.memory_info().rss for process in psutil.Process().children(recursive=True))
        print(f"The server and its workers then hold {memory / 1e9:.2f} GB")


def main() -> None:
    days = Window.ending(utc_now().date(), DAYS)
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, days)
        build_marts(folder)
        print(f"{RESOURCES:,} resources over {DAYS} days", flush=True)
        measure_readers(folder, days.last)
        measure_answers(folder)
