"""Failures are told once for each spell, whatever happens to the log or the clock."""

from contextlib import contextmanager, suppress
from datetime import date, timedelta
from decimal import Decimal
from unittest import mock

import pytest

from billing_assets.analysis.vendor_figures import compare_figures
from billing_assets.checks.runner import all_checks, run_checks
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import BuildError, WarehouseError
from billing_assets.orchestration.instance import open_instance
from billing_assets.orchestration.one_shot import Recorded, run_once
from billing_assets.pipeline.planner.plan import Step, read_plan
from billing_assets.pipeline.run_log import StageFailedError, failing_sources, logged
from billing_assets.reports.activity import last_built_at
from billing_assets.runs import one_shot, stages
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from billing_assets.warehouse.tables.loads import VENDOR_FIGURES
from billing_assets.warehouse.tables.runs import PIPELINE_RUNS
from tests.samples import focus_csv
from tests.warehouse.bigquery.site import BigQuerySite
from tests.warehouse.bigquery.tools import emulator

pytestmark = pytest.mark.usefixtures("unpublished")

SETTINGS = "start_date = 2026-07-01\n[sources.focus]\npath = 'exports/*.csv'\n"
JULY = Window.inclusive(date(2026, 7, 1), date(2026, 7, 19))
GOOD, BAD = focus_csv(dict.fromkeys(JULY, 1)), "not,billing\n1,2\n"
YEAR = timedelta(days=365)


def ingest(site, content, name="a.csv"):
    site.now += timedelta(hours=1)
    for file in site.folder.glob("exports/*"):
        file.unlink()
    site.write(f"exports/{name}", content)
    return site.ingest()


def titles(site):
    return [alert["title"] for alert in site.alerts()]


def test_a_fault_that_comes_and_goes_is_told_once_a_day_and_is_failing_meanwhile(site):
    def failing():
        with site.project.reader() as reader:
            return list(failing_sources(reader))

    site.configure(SETTINGS)
    for _ in range(3):
        assert not ingest(site, GOOD) and not failing()
        assert ingest(site, BAD, "b.csv") and failing() == ["focus"]
    assert titles(site) == ["Loading focus failed"]
    site.now += DAY
    assert ingest(site, BAD, "b.csv") and ingest(site, BAD, "b.csv")
    assert len(titles(site)) == 2


def test_another_fault_on_the_same_day_is_told(site):
    site.configure(SETTINGS)
    assert ingest(site, BAD, "b.csv") and not ingest(site, GOOD) and ingest(site, BAD, "c.csv")
    assert len(titles(site)) == 2


@pytest.fixture
def misdated(site):
    """Failed while the clock was a year ahead, and has worked since it was put right."""
    site.configure(SETTINGS).now += YEAR
    assert ingest(site, BAD, "then.csv")
    site.now -= YEAR
    assert not ingest(site, GOOD)
    return site


def test_a_failure_while_the_clock_was_a_year_ahead_does_not_silence_freshness(misdated):
    misdated.now += 10 * DAY
    project = misdated.project
    list(run_checks(project, [check for check in all_checks(project) if check.name == "freshness"], JULY))
    assert sorted(alert["alert_key"].split(":")[0] for alert in misdated.alerts()) == ["failed", "freshness"]


def test_nor_does_it_pass_for_the_last_error(misdated):
    assert ingest(misdated, BAD, "first.csv") and ingest(misdated, BAD, "last.csv")
    with misdated.project.reader() as reader:
        assert "last.csv" in failing_sources(reader, misdated.now)["focus"]


def test_a_success_while_the_clock_was_a_year_ahead_hides_no_later_failure(site):
    site.configure(SETTINGS).now += YEAR
    assert not ingest(site, GOOD)
    site.now -= YEAR
    assert ingest(site, BAD, "b.csv")
    with site.project.reader() as reader:
        assert list(failing_sources(reader)) == ["focus"]


@pytest.mark.slow
@pytest.mark.lean
def test_a_vendors_figure_from_a_clock_that_was_ahead_gives_way_to_a_later_one(site):
    site.configure(SETTINGS).write("exports/a.csv", GOOD)
    site.load()
    figure = {"source": "focus", "vendor": "aws", "period_start": JULY.start, "period_end": JULY.end}
    figure |= {"measure": "usage_usd", "origin": "its API"}
    rows = [figure | {"amount": Decimal(usd), "fetched_at": at} for usd, at in ((5, site.now + YEAR), (19, site.now))]
    with site.project.warehouse() as warehouse:
        warehouse.append(VENDOR_FIGURES, rows)
        assert [each.theirs for each in compare_figures(warehouse, site.project, JULY)] == [19]


def test_the_last_build_is_not_one_from_a_clock_that_was_ahead(site):
    project = site.configure(SETTINGS).project
    with project.warehouse() as warehouse:
        for now in (site.now + YEAR, site.now):
            plan = read_plan(warehouse, project)
            plan.record(warehouse, plan.finished(Step(JULY)), now)
        assert last_built_at(warehouse) == site.now


def test_days_that_keep_failing_to_build_alert_once_though_other_days_build(site):
    def build(last, days, *, works):
        window = Window.ending(date(2026, 7, last), days)
        with suppress(StageFailedError), logged(site.project, "run", "build", "costs", window):
            if not works:
                raise BuildError("a model broke")

    site.configure(SETTINGS)
    for grown in range(3):
        build(2 + grown, 2 + grown, works=False)
        build(20, 1, works=True)
    assert titles(site) == ["The build of costs failed"]
    build(4, 4, works=True)
    build(2, 2, works=False)
    assert titles(site) == ["The build of costs failed"] * 2


@contextmanager
def log_over_quota():
    append = DuckDbWarehouse.append

    def refusing(self, table, rows):
        if table is PIPELINE_RUNS:
            raise WarehouseError("Quota exceeded: too many imports for this table")
        append(self, table, rows)

    with mock.patch.object(DuckDbWarehouse, "append", refusing):
        yield


def test_a_log_that_cannot_be_written_costs_no_data_and_swallows_no_alert(site):
    site.configure(SETTINGS)
    with log_over_quota():
        assert not ingest(site, GOOD)
        for _ in range(2):
            assert "b.csv" in ingest(site, BAD, "b.csv")["focus"]
        with site.project.reader() as reader:
            assert "b.csv" in failing_sources(reader)["focus"]
        assert not ingest(site, GOOD)
        assert ingest(site, BAD, "b.csv")
    assert site.query("select sum(row_count) as rows from ops.load_ledger") == [{"rows": len(JULY)}]
    assert titles(site) == [
        "The run log cannot be written",
        "Loading focus failed",
        "Loading focus works again",
        "Loading focus failed",
    ]


def test_a_source_that_exits_is_a_failure_of_that_source(site):
    ingesting = logged(site.configure(SETTINGS).project, "run", "ingest", "focus", None)
    with pytest.raises(StageFailedError, match="focus: unexpected SystemExit"), ingesting:
        raise SystemExit
    assert [alert["title"] for alert in site.alerts()] == ["Loading focus failed"]


@pytest.mark.slow
@pytest.mark.parametrize("has_home", [False, True])
def test_on_bigquery_ten_sources_load_the_run_log_once_between_them(tmp_path, monkeypatch, has_home):
    monkeypatch.setattr(Recorded, "build", one_shot.OneShot.build)
    monkeypatch.setattr(one_shot, "build", lambda *arguments: None)
    monkeypatch.setattr(stages, "run_checks", lambda *arguments: [])
    sources = "".join(f"[sources.s{n}]\ntype = '{('focus', 'gcp')[n % 2]}'\npath = 'none/{n}/*'\n" for n in range(9))
    fee = "[[fixed_fees]]\nvendor = 'figma'\nfrom = 2026-07-01\nmonthly_usd = 31\n"
    site, since = BigQuerySite(tmp_path).configure(f"start_date = 2026-07-01\n{sources}{fee}"), emulator().mark()
    with open_instance(tmp_path if has_home else None) as instance:
        run_once(site.project, instance)
    loads = [request["body"].get("configuration", {}).get("load") for request in emulator().requests(since)]
    # One for the ingests, and the start and end of the build and of the checks.
    assert [load["destinationTable"]["tableId"] for load in loads if load].count("pipeline_runs") == 5
    with site.project.reader() as reader:
        assert sum(row["stage"] == "ingest" for row in reader.read_whole(PIPELINE_RUNS)) == 20
        assert len(failing_sources(reader)) == len(site.alerts()) == 9
    site.analyze_sent()
