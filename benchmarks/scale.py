"""A first `billing run` on ten million rows against dlt's bare load of the same file, and then a change of one rule."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.large_exports import expected_sql, settings, write_focus, write_gcp
from benchmarks.measure import Usage, billing, measure, verdict
from benchmarks.reference import REFERENCE
from benchmarks.stored import folder_bytes, query, raw_bytes, total

ROWS = int(os.environ.get("BILLING_BENCH_ROWS", 10_000_000))
DATABASE = ".billing/billing.duckdb"
_DLT = [Path(__file__).parents[1] / ".tools/dlt/bin/python", Path(__file__).with_name("dlt_load.py")]


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    file: str = "rows.parquet"
    variety: int = 1
    rounds: int = 1
    """The one with the median ratio counts."""

    def write(self, folder: Path, rows: int) -> None:
        (write_focus if self.source == "focus" else write_gcp)(folder / self.file, rows, self.variety)
        (folder / "billing.toml").write_text(settings(self.source, self.file))


CASES = (
    Case("FOCUS, Parquet", "focus", rounds=5),
    Case("GCP, Parquet", "gcp", rounds=5),
    Case("FOCUS, gzipped CSV", "focus", "rows.csv.gz"),
    Case("FOCUS, ten times the resources and tags", "focus", variety=10),
    Case("GCP, ten times the resources and tags", "gcp", variety=10),
)


def check_totals(case: Case, folder: Path) -> None:
    def by_target(rows: Iterable[Any]) -> dict[tuple[str, str], Decimal]:
        return {(env, app): Decimal(cost) for env, app, cost in rows}

    is_csv = case.file.endswith(".gz")
    rows = f"read_csv('{folder / case.file}', all_varchar = true, types = {{'BilledCost': 'decimal(18, 11)'}})"
    expected = by_target(query(":memory:", expected_sql(case.source, rows if is_csv else f"'{folder / case.file}'")))
    mart = "select env, app, sum(cost_usd) from billing_marts.daily_cost_by_app_env_vendor group by all"
    built = by_target(query(folder / DATABASE, mart))
    assert built.keys() == expected.keys()
    # We round each row to nine places, and the file has eleven.
    assert sum(abs(built[key] - expected[key]) for key in built) <= ROWS * Decimal("0.0000000005")


def load_both(case: Case, folder: Path) -> tuple[Usage, Usage]:
    """dlt's load and our first run, each from nothing."""
    for state in ("dlt", ".billing"):
        shutil.rmtree(folder / state, ignore_errors=True)
    (folder / "dlt.duckdb").unlink(missing_ok=True)
    rival = measure([*map(str, _DLT), case.file], folder)
    assert query(folder / "dlt.duckdb", "select count(*) from bench_dataset.rows") == [(ROWS,)]
    return rival, billing(folder, "run")


def compare(case: Case) -> Usage:
    with TemporaryDirectory() as name:
        case.write(folder := Path(name), ROWS)
        turns = [load_both(case, folder) for _ in range(case.rounds)]
        rival, first = sorted(turns, key=lambda both: both[1].seconds / both[0].seconds)[case.rounds // 2]
        stored = folder_bytes(folder / ".billing")
        once = raw_bytes(folder / DATABASE)
        check_totals(case, folder)
        file = folder / "billing.toml"
        file.write_text(file.read_text().replace("set.app = 'queue'", "set.app = 'jobs'"))
        changed = billing(folder, "run")
        assert total(folder / DATABASE, "billing_marts.daily_cost_by_app_service where app = 'jobs'") > 0
        rivals_size = (folder / "dlt.duckdb").stat().st_size
    print(f"{case.name}, {ROWS:,} rows: billing run {first}; dlt {rival}; one rule changed {changed}")
    print(f"  Stored: {stored / 1e6:.0f} MB, of which raw rows {once / 1e6:.0f} MB; dlt {rivals_size / 1e6:.0f} MB")
    verdict("  A first run, against dlt's load", first.seconds / rival.seconds, 1)
    verdict("  Memory", first.gigabytes, 2, " GB")
    verdict("  One rule changed, against the first run", changed.seconds / first.seconds, 0.5)
    verdict("  All that is stored, against the raw rows", stored / once, 1.5)
    return first


def compare_with_a_tenth(case: Case, large: Usage) -> None:
    with TemporaryDirectory() as name:
        case.write(folder := Path(name), ROWS // 10)
        small = billing(folder, "run")
    print(f"  {ROWS // 10:,} rows: {small}")
    verdict("  Time, for ten times the rows", large.seconds / small.seconds, 10)
    verdict("  Memory, for ten times the rows", large.gigabytes / small.gigabytes, 2)


def main() -> None:
    for case in CASES:
        if case.source == "focus" and not REFERENCE.is_dir():
            print(f"{case.name}: skipped, since the reference data is not here")
            continue
        large = compare(case)
        if case in CASES[:2]:
            compare_with_a_tenth(case, large)
