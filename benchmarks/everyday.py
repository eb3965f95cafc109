"""What people wait for each day: the demo, a one-day run, a run with long history, and the quick commands."""

import sys
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import billing, measure, verdict
from billing_assets.core.days import DAY, Window, utc_now
from billing_assets.core.tracks import Track
from billing_assets.pipeline.build.dbt_command import SELECTIONS, Dbt
from billing_assets.pipeline.planner.inputs import window_input
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.project import load_project
from billing_assets.warehouse.duckdb.reader import connect

ROWS_A_DAY = 1000
REPEATS = 3


def write_days(folder: Path, days: Window, name: str) -> None:
    """A GCP export file: like the real one, the export only ever gains rows."""
    connect().execute(
        f"""
        copy (
            select
                'A' as billing_account_id, {{'description': 'Service ' || i % 20}} as service,
                {{'description': 'SKU ' || i % 50}} as sku, {{'id': 'shop-prod'}} as project,
                {{'name': 'resource-' || i}} as resource, day as usage_start_time,
                day + interval 1 hour as usage_end_time, day + interval 5 hour as export_time,
                0.01 + hash(day, i) % 100 / 10000 as cost, 'USD' as currency, 1.0 as currency_conversion_rate,
                'regular' as cost_type
            from range(timestamp '{days.start}', timestamp '{days.end}', interval 1 day) as days(day),
                range({ROWS_A_DAY}) as items(i)
        ) to '{folder / name}.parquet'
        """
    )


def daily_runs(folder: Path, history_days: int) -> float:
    """The time of a run that finds one new day."""
    history = Window.ending(utc_now().date() - REPEATS * DAY, history_days)
    folder.mkdir()
    (folder / "billing.toml").write_text(
        f"start_date = {history.start}\n[sources.gcp]\npath = '*.parquet'\n"
        "[[rules]]\nname = 'all'\nset = { env = 'prod', app = 'web' }\n"
    )
    write_days(folder, history, "history")
    billing(folder, "run")
    seconds = []
    for day in Window(history.end, history.end + REPEATS * DAY):
        write_days(folder, Window.ending(day, 1), str(day))
        seconds.append(billing(folder, "run").seconds)
    return median(seconds)


def bare_dbt_build(folder: Path, day: date) -> float:
    """dbt's own command on the same day, with its parse cache warm."""
    project = load_project(folder / "billing.toml")
    seconds: list[float] = []

    def launch(arguments: Sequence[str], environment: Mapping[str, str]) -> str:
        seconds.append(measure([str(Path(sys.executable).with_name("dbt")), *arguments], folder, environment).seconds)
        return ""

    with project.warehouse() as warehouse:
        inputs = read_plan(warehouse, project).inputs
    for _ in range(REPEATS):
        Dbt(project, launch).build(SELECTIONS[Track.COSTS], {**inputs, **window_input(project, Window.ending(day, 1))})
    return median(seconds)


def main() -> None:
    with TemporaryDirectory() as name:
        root = Path(name)
        verdict("The demo", billing(root, "demo", "demo").seconds, 120, " s")
        for command in (["--help"], ["report", "daily"], ["report", "queries"]):
            seconds = median(billing(root / "demo", *command).seconds for _ in range(5))
            print(f"billing {' '.join(command)}: {seconds:.2f} s (target: about a second)")

        month, years = daily_runs(root / "month", 30), daily_runs(root / "years", 730)
        bare = bare_dbt_build(root / "month", utc_now().date())
        print(f"A daily run of {ROWS_A_DAY} rows: {month:.1f} s after a month, {years:.1f} s after two years")
        print(f"A bare dbt build of that day: {bare:.1f} s. A run with nothing new: {billing(root / 'years', 'run')}")
        verdict("One-day run against bare dbt", month / bare, 2)
        verdict("Two years of history against one month", years / month, 1.2)
