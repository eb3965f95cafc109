"""How advised commitments fare on real demand, and how fast savings and the summary are on a large bill."""

import time
from decimal import Decimal
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.dashboard import build_marts
from benchmarks.measure import verdict
from benchmarks.scoring.demand import demand_by_type, total_of
from billing_assets.analysis.savings.steady_usage import advise, best_level, daily_gain
from billing_assets.core.days import DAY, Window, utc_now
from billing_assets.core.money import ZERO
from billing_assets.project import load_project
from billing_assets.reports import savings, summary
from billing_assets.warehouse.duckdb.reader import connect

RESOURCES, DAYS, SERVICES = 5000, 210, 40

SETTINGS = """
sources.focus.path = "costs.parquet"
rules = [{ name = "staging", match.project = "*-0", set.env = "staging" }, { name = "production", set.env = "prod" }]
"""


def write_inputs(folder: Path, days: Window) -> None:
    """Half of the staging services are switched off at weekends, each from another day."""
    (folder / "billing.toml").write_text(f"start_date = {days.start}\n{SETTINGS}")
    connect().execute(
        f"""
        copy (
            select
                cast(1 + hash(day, n) % 1000 / 10000 as decimal(18, 9)) as BilledCost, 'USD' as BillingCurrency,
                'AWS' as ProviderName, 'payer' as BillingAccountId, 'project-' || n // {SERVICES} % 5 as SubAccountId,
                date_trunc('month', day) as BillingPeriodStart, 'Usage' as ChargeCategory,
                day as ChargePeriodStart, day + interval 1 day as ChargePeriodEnd,
                'EC2 ' || n % {SERVICES} as ServiceName, 'Compute' as ServiceCategory, 'sku-' || n % 300 as SkuId,
                'resource-' || n as ResourceId, 24 as ConsumedQuantity, 'Hours' as ConsumedUnit
            from range(timestamp '{days.start}', timestamp '{days.end}', interval 1 day) as days(day),
                range({RESOURCES}) as resources(n)
            where not (
                SubAccountId = 'project-0' and n % 2 = 0 and isodow(day) > 5
                and day > date '{days.start + 40 * DAY}' + cast(n % {SERVICES} * 3 as integer)
            )
        ) to '{folder / "costs.parquet"}'
        """
    )


def measure_reports(folder: Path) -> None:
    project = load_project(folder / "billing.toml")
    windows = {savings: Window.ending(project.today, savings.DEFAULT_DAYS), summary: summary.usual_days(project)}
    for report, window in windows.items():
        seconds = []
        for _ in range(5):
            started = time.perf_counter()
            with project.reader() as reader:
                result = report.build(reader, project, window)
            seconds.append(time.perf_counter() - started)
        found = next(section for section in result.sections if section.key == "savings")
        verdict(f"{report.__name__.rpartition('.')[2]}, with {len(found.rows)} savings", median(seconds), 1, " s")


def score_commitments() -> None:
    """Every eight weeks, each series commits as advised, and is billed for the year that really followed."""
    discount, gains = Decimal("0.25"), []
    for types in demand_by_type().values():
        for hours in (total_of(types), *types.values()):
            days = list(Window.spanning(hours))
            usage = [hours.get(day, ZERO) for day in days]
            for end in range(56, len(days) - 365, 56):
                if advise(hours, Decimal(1), discount, days[:end]):
                    level = best_level(usage[end - 56 : end], discount)
                    gains.append(daily_gain(usage[end : end + 365], level, discount))
    paid = f"{sum(gain > 0 for gain in gains)} of {len(gains)}" if gains else "not measured without the reference data"
    print(f"Advised commitments that paid over the next year: {paid}")


def main() -> None:
    score_commitments()
    with TemporaryDirectory() as name:
        write_inputs(Path(name), Window.ending(utc_now().date(), DAYS))
        build_marts(Path(name))
        print(f"{RESOURCES:,} resources over {DAYS} days", flush=True)
        measure_reports(Path(name))
