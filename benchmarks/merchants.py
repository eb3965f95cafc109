"""What 100,000 merchants add to a daily run, against 100, late in the month when the marts are at their largest.

Every merchant has events on every day, and a year of monthly invoices. Each day brings a file of both.
"""

import os
from collections.abc import Callable
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

from benchmarks.measure import verdict
from billing_assets.core.days import DAY, Window
from billing_assets.reports import margin
from billing_assets.reports.margin.standing import IS_MERCHANT, MART
from billing_assets.warehouse.duckdb.reader import connect
from tests.harness import Site
from tests.web.serving import serving

MERCHANTS = int(os.environ.get("BILLING_BENCH_ROWS", 100_000))
FEW = 100
FIRST_RUN = datetime(2026, 7, 26, 6, tzinfo=UTC)
DAILY_RUNS = 3
_BUSY = 2
"""A run that takes this many times its CPU time was waiting for a core."""

SETTINGS = """
start_date = 2026-07-01
fixed_fees = [
    { vendor = "anthropic", monthly_usd = 90000, from = 2026-07-01 },
    { vendor = "db", monthly_usd = 40000, from = 2026-07-01 },
    { vendor = "tools", monthly_usd = 5000, from = 2026-07-01 },
]
rules = [{ name = "tools", match.vendor = "tools", set.env = "dev" }]
unit_metrics = [
    { name = "per_message", cost.vendor = "anthropic", events = "assistant.message" },
    { name = "per_merchant", per = "merchant_id" },
]
events = { path = "events" }
revenue = { path = "revenue" }
"""
EVENTS = """
    select
        days.range + to_seconds(hash(n, days.range) % 86400) as event_timestamp, 'merchant-' || n as merchant_id,
        case when hash(n, days.range, 1) % 5 = 0 then 'assistant.message' else 'order.placed' end as event_type
    from range({merchants}) as merchants (n), range(date '{days.start}', date '{days.end}', interval 1 day) as days
"""
INVOICES = """
    select
        concat('in-', n, '-', months.range) as invoice_id, 'merchant-' || n as merchant_id, 1 + n % 50 as amount,
        cast(date '2025-08-01' + to_months(cast(months.range as integer)) as date) + cast(n % 28 as integer) as "date",
        "date" as period_start, cast("date" + interval 1 month as date) as period_end
    from range({merchants}) as merchants (n), range(12) as months
    where "date" >= date '{days.start}' and "date" < date '{days.end}'
"""


def deliver(site: Site, merchants: int, events: Window, invoices: Window) -> None:
    for name, sql, days in (("events/{}.parquet", EVENTS, events), ("revenue/{}.csv", INVOICES, invoices)):
        file = site.write(name.format(days.last), "")
        with connect() as connection:
            connection.execute(f"copy ({sql.format(merchants=merchants, days=days)}) to '{file}'")
        os.utime(file, (site.now.timestamp(),) * 2)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of all cores together. dbt runs in this process, so the second includes it."""
    began, spent = perf_counter(), process_time()
    work()
    return perf_counter() - began, process_time() - spent


def daily_run(site: Site, merchants: int) -> tuple[float, float]:
    """The quickest of several days."""
    today = site.now.date()
    site.configure(SETTINGS)
    deliver(site, merchants, Window(today.replace(day=1), today), Window(date.min, today))
    assert site.run() == {}
    times = []
    for _ in range(DAILY_RUNS):
        yesterday = Window.ending(site.now.date(), 1)
        site.now += DAY
        deliver(site, merchants, yesterday, yesterday)
        times.append(timed(site.run))
    [found] = site.query(
        f"select count(margin_usd) as lines, max(days_counted) as days from {MART} "
        f"where as_of_date = @day and {IS_MERCHANT}",
        day=site.now.date(),
    )
    assert found["lines"] == merchants, found
    assert found["days"] >= today.day, found
    return min(wall for wall, _ in times), min(cpu for _, cpu in times)


def report(site: Site) -> None:
    project = site.project
    with project.reader() as reader:
        margin.build(reader, project, margin.usual_days(project))


def main() -> None:
    with TemporaryDirectory() as folder:
        few, many = (Site(Path(folder, name), FIRST_RUN) for name in ("few", "many"))
        (wall, cpu), (many_wall, many_cpu) = daily_run(few, FEW), daily_run(many, MERCHANTS)
        report_wall, report_cpu = timed(lambda: report(many))
        with serving(many) as client:
            client.get("/healthz")
            page_wall, page_cpu = timed(lambda: client.get("/margin").raise_for_status())
    print(f"A daily run with {FEW} merchants: {wall:.1f} s, {cpu:.1f} s of CPU")
    print(f"With {MERCHANTS:,}: {many_wall:.1f} s, {many_cpu:.1f} s of CPU, which is {many_cpu - cpu:.1f} s more")
    print(f"The margin report on them: {report_wall:.2f} s, {report_cpu:.2f} s of CPU")
    print(f"Its page: {page_wall:.2f} s, {page_cpu:.2f} s of CPU")
    if wall > _BUSY * cpu or many_wall < wall:
        print("  No verdict: the machine is busy with other work.")
    else:
        verdict("  Added time", many_wall - wall, 3, " s")
        verdict("  The report", report_wall, 1, " s")
        verdict("  Its page", page_wall, 1, " s")
