"""What a month of the default schedules and sensors costs on BigQuery, and whether history makes a run dearer.

The sample company runs on the emulator under Dagster's real schedules and sensors. Each statement that it sends is
priced for the small company of `bigquery_bytes`, as if none were answered from BigQuery's cache.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import dagster as dg
from dagster._utils.schedules import cron_string_iterator

from benchmarks import bigquery_bytes as model
from benchmarks.bigquery_bytes import Scan
from benchmarks.measure import verdict
from billing_assets.config.warehouse import MIB
from billing_assets.connector.registry import source_type
from billing_assets.core.days import DAY, Window
from billing_assets.orchestration.assembly import build_definitions
from billing_assets.orchestration.resources import resource_for
from billing_assets.pipeline.planner.plan import Step, read_plan
from billing_assets.pipeline.pruning.prune import DAYS_BETWEEN
from billing_assets.reports import summary
from tests.harness import DEMO_NOW
from tests.warehouse.bigquery.reads import Read, with_reads
from tests.warehouse.bigquery.site import BigQuerySite
from tests.warehouse.bigquery.tools import Query, emulator

USD_PER_BYTE = 6.25 / 2**40
TARGET_USD = 2
MONTH_DAYS = 31
RESTATED_MONTHS = 2
"""How often in a month a cloud changes a whole earlier month, as when it issues the invoice."""

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def billed(since: int) -> list[tuple[Query, list[Read]]]:
    """Each statement that opens a table, with its reads. Other statements are free."""
    sent = emulator().queries()
    earlier = len(sent) - len(emulator().queries(since))
    return [(query, reads) for query, reads in list(with_reads(sent))[earlier:] if reads]


def tables_named() -> dict[str, dict]:
    return {name: table for query in emulator().queries() for name, table in query.tables.items()}


def scans_of(site: BigQuerySite, work: Callable[[], object]) -> list[Scan]:
    """Without the reads of stored rows that only files need, in the sources that the company reads from BigQuery."""
    since = emulator().mark()
    for_files: list[Query] = []

    def noting(fetch: Callable[..., Any]) -> Callable[..., Any]:
        def noted(*arguments: Any) -> Any:
            mark = emulator().mark()
            delivery = fetch(*arguments)
            for_files.extend(emulator().queries(mark))
            return delivery

        return noted

    with ExitStack() as patches:
        for kind in map(source_type, model.LIVE_TYPES):
            patches.enter_context(mock.patch.object(kind, "fetch", noting(kind.fetch)))
        work()
    statements, tables, history = billed(since), tables_named(), site.project.history
    return [scan for each in statements if each[0] not in for_files for scan in model.scans(*each, tables, history)]


@dataclass(frozen=True)
class Item:
    name: str
    times: float
    scans: Sequence[Scan]
    more_days: int = 0

    def bytes_each(self, size: int = 1, years: int = 1) -> float:
        return sum(scan.billed(size, self.more_days, years) for scan in self.scans)

    def usd(self, size: int = 1, years: int = 1) -> float:
        return self.times * self.bytes_each(size, years) * USD_PER_BYTE

    def __str__(self) -> str:
        tables: Counter[str] = Counter()
        for scan in self.scans:
            tables[scan.name] += round(scan.billed(1, self.more_days) / MIB)
        most = ", ".join(f"{name} {mib:,}" for name, mib in tables.most_common(8))
        each = f"{len(self.scans)} table reads and {self.bytes_each() / MIB:,.0f} MiB"
        return f"{self.name}: {self.times:.3g} times, each {each}: ${self.usd():.2f} ({most})"


class Daemon:
    """Does in turn what Dagster's daemon does: starts a schedule's runs, then ticks the sensors until they rest."""

    def __init__(self, site: BigQuerySite, instance: dg.DagsterInstance) -> None:
        self._instance = instance
        self._definitions = build_definitions(resource_for(lambda: site.project))
        self._known = {
            "repository_def": self._definitions.get_repository_def(),
            "resources": self._definitions.resources,
        }
        self._cursors: dict[str, str | None] = {}
        self.schedules = {schedule.name: schedule for schedule in self._definitions.schedules}

    def fire(self, schedule: str) -> None:
        with dg.build_schedule_context(self._instance, **self._known) as context:
            requests = self.schedules[schedule].evaluate_tick(context).run_requests
        for request in requests:
            self._execute(request, self.schedules[schedule].job_name)
        self.rest()

    def rest(self) -> None:
        while sum(self._tick(sensor) for sensor in self._definitions.sensors):
            pass

    def _tick(self, sensor: dg.SensorDefinition) -> int:
        cursor = self._cursors.get(sensor.name)
        with dg.build_sensor_context(self._instance, cursor, **self._known) as context:
            tick = sensor.evaluate_tick(context)
        self._cursors[sensor.name] = tick.cursor
        for request in tick.run_requests:
            self._execute(request, request.job_name)
        return len(tick.run_requests)

    def _execute(self, request: dg.RunRequest, name: str) -> None:
        job = self._definitions.resolve_job_def(name)
        if request.asset_selection is not None:
            job = job.get_subset(
                asset_selection=set(request.asset_selection), asset_check_selection=set(request.asset_check_keys or ())
            )
        job.execute_in_process({**request.run_config, **_QUIET}, self._instance, tags=request.tags)


def ticks_in_a_month(cron: str, start: datetime) -> int:
    ticks = cron_string_iterator(start.timestamp(), cron, "UTC")
    return sum(1 for _ in takewhile(lambda tick: tick < start + MONTH_DAYS * DAY, ticks))


def sample_company(folder: Path, history_days: int) -> BigQuerySite:
    site = BigQuerySite(folder, DEMO_NOW)
    site.configure(f"demo = true\nstart_date = {Window.ending(DEMO_NOW.date(), history_days).start}").load()
    return site


def a_month(site: BigQuerySite, daemon: Daemon) -> list[Item]:
    ticks = {name: ticks_in_a_month(each.cron_schedule, DEMO_NOW) for name, each in daemon.schedules.items()}

    def fired(schedule: str, hours_later: int) -> list[Scan]:
        site.now += timedelta(hours=hours_later)
        return scans_of(site, lambda: daemon.fire(schedule))

    def summarize() -> None:
        with site.project.reader() as reader:
            summary.build(reader, site.project, summary.usual_days(site.project))

    daemon.rest()  # A sensor's first tick does more than its later ones.
    with (project := site.project).warehouse() as warehouse:
        plan = read_plan(warehouse, project)
        plan.record(warehouse, plan.started(Step(Window.ending(project.today, model.CHANGED_DAYS))), site.now)
    # Dagster overlaps its ingests, so each finds that the ledger has grown, and asks whether its own source has.
    overlaps = [Scan("load_ledger", 0, 0)] * len(project.sources)
    costs = [*fired("ingest_sources", 6), *overlaps, *model.LIVE_SOURCES]
    weeks = MONTH_DAYS / 7
    items = [
        Item("Costs", ticks.pop("ingest_sources") - RESTATED_MONTHS, costs),
        Item("Costs, with a month restated", RESTATED_MONTHS, costs, more_days=MONTH_DAYS),
        Item("Query jobs", ticks.pop("ingest_queries"), [*fired("ingest_queries", 1), *model.LIVE_JOBS]),
        Item("Table layouts", MONTH_DAYS, model.LIVE_LAYOUTS),
        Item("Pruning", ticks.pop("prune_daily") / DAYS_BETWEEN["bigquery"], fired("prune_daily", 1)),
        Item("The weekly summary and sweep", weeks, [*scans_of(site, summarize), *model.LIVE_SWEEP]),
    ]
    assert not ticks, f"These schedules are not priced: {', '.join(ticks)}"
    return items


def monthly_cost(site: BigQuerySite) -> None:
    home = site.folder / "dagster"
    home.mkdir()
    with dg.DagsterInstance.local_temp(str(home), {"telemetry": {"enabled": False}}) as instance:
        items = a_month(site, Daemon(site, instance))
    print(*items, sep="\n")
    print(f"A company ten times as large: ${sum(item.usd(10) for item in items):.2f}")
    print(f"With two years of history: ${sum(item.usd(years=2) for item in items):.2f}")
    print(f"Stored after a year: {model.stored_bytes(tables_named()) / 2**30:.0f} GiB")
    verdict("A month", sum(item.usd() for item in items), TARGET_USD, " USD")


def partitions_read(site: BigQuerySite) -> tuple[int, int]:
    """By the next day's run: of raw tables and facts, and of marts."""
    site.check()  # or the next run would check all of history
    site.now = DEMO_NOW + DAY
    since = emulator().mark()
    assert site.run() == {}
    history = site.project.history
    is_mart = Counter(
        "billing_marts" in read.table
        for _, reads in billed(since)
        for read in reads
        for day in history
        if read.day_column and read.touches(day)
    )
    return is_mart[False], is_mart[True]


def main() -> None:
    with TemporaryDirectory() as folder:
        monthly_cost(sample_company(Path(folder, "month"), 40))
        for days in (120, 365):  # both longer than the 62 days that marts look back
            facts, marts = partitions_read(sample_company(Path(folder, str(days)), days))
            print(f"A day's run on {days} days of history: {facts:,} raw and fact partitions, {marts:,} of marts")
