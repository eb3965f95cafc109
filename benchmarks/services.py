"""The anomaly check of a daily run on 5,000 service series, with its reading and writing."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import billing, verdict
from billing_assets.checks.anomalies import CHECK
from billing_assets.core.days import Window, utc_now
from billing_assets.project import load_project
from billing_assets.warehouse.duckdb.reader import connect

ENVS, SERVICES, APPS, DAYS = 50, 100, 10, 70
RESTATED_DAYS, REPEATS = 3, 5


def write_export(folder: Path, days: Window) -> None:
    """Sizes fall off as on real bills, with quiet weekends and noise. One large service triples near the end."""
    connect().execute(
        f"""
        copy (
            select
                'A' as billing_account_id, {{'description': 'Service ' || service}} as service,
                {{'description': 'SKU'}} as sku, {{'id': 'env' || env || '-app' || service % {APPS}}} as project,
                day as usage_start_time, day + interval 1 hour as usage_end_time, day + interval 5 hour as export_time,
                round(
                    2000 / (1 + service) / (1 + env) * if(isodow(day) > 5, 0.7, 1)
                    * (0.9 + hash(day, env, service) % 200 / 1000)
                    * if(env = 0 and service = 1 and day >= date '{days.last}' - 4, 3, 1),
                    4
                ) as cost,
                'USD' as currency, 1.0 as currency_conversion_rate, 'regular' as cost_type
            from range(timestamp '{days.start}', timestamp '{days.end}', interval 1 day) as days(day),
                range({ENVS}) as envs(env), range({SERVICES}) as services(service)
        ) to '{folder / "export.parquet"}'
        """
    )


def install(folder: Path, days: Window) -> None:
    globs = [("env", f"env{n}", f"env{n}-*") for n in range(ENVS)] + [
        ("app", f"app{n}", f"*-app{n}") for n in range(APPS)
    ]
    rules = "".join(
        f"[[rules]]\nname = '{name}'\nmatch = {{ project = '{glob}' }}\nset = {{ {key} = '{name}' }}\n"
        for key, name, glob in globs
    )
    (folder / "billing.toml").write_text(f"start_date = {days.start}\n[sources.gcp]\npath = '*.parquet'\n{rules}")
    write_export(folder, days)
    billing(folder, "run")


def check_seconds(folder: Path) -> float:
    project = load_project(folder / "billing.toml")
    with project.warehouse() as warehouse:
        started = time.perf_counter()
        result = CHECK.evaluate(project, warehouse, Window.ending(project.today, RESTATED_DAYS))
        seconds = time.perf_counter() - started
    assert "Service 1" in result.summary, result.summary
    return seconds


def main() -> None:
    with TemporaryDirectory() as name:
        install(Path(name), Window.ending(utc_now().date(), DAYS))
        seconds = median(check_seconds(Path(name)) for _ in range(REPEATS))
    verdict(f"Checking {ENVS * SERVICES:,} service series in a daily run", seconds, 2, " s")
