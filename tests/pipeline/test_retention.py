"""Pruning the warehouse and our files. What is pruned on both engines is tested on both."""

import os
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import pytest

from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SettingsError, SourceError, WarehouseError
from billing_assets.core.scratch import SCRATCH_PREFIX
from billing_assets.pipeline.closing import close_month
from billing_assets.pipeline.planner.plan import Step, read_plan
from billing_assets.pipeline.pruning.prune import prune
from billing_assets.pipeline.run_log import StageFailedError, failing_sources, logged
from billing_assets.reports import activity, forecast, freshness, reconciliation
from billing_assets.warehouse.duckdb.published import published_folder, read_index
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from billing_assets.warehouse.tables import python_tables
from tests.harness import Site
from tests.samples import focus_csv
from tests.warehouse.bigquery.site import BigQuerySite

NOW = datetime(2026, 7, 20, 12, tzinfo=UTC)
OLD, JULY_1 = NOW - 40 * DAY, date(2026, 7, 1)
SETTINGS = "start_date = 2026-07-01\nsources.focus.path = '*.csv'\n"
RAW = "billing_raw.focus_cost_and_usage_raw"
TABLES = {table.name: table for table in python_tables()}


@pytest.fixture(params=[Site, pytest.param(BigQuerySite, marks=pytest.mark.slow)])
def either(request, tmp_path, unpublished):
    site = request.param(tmp_path, NOW).configure(SETTINGS)
    yield site
    if isinstance(site, BigQuerySite):
        site.analyze_sent()


def pruned(site, days_later=0):
    site.now += days_later * DAY
    assert prune(site.project) == []


def stored(site, name):
    with site.project.warehouse() as warehouse:
        return warehouse.read_whole(TABLES[name])


def attempt(site, error=None, stage="ingest", window=None):
    try:
        with logged(site.project, uuid4().hex, stage, "focus" if stage == "ingest" else "costs", window):
            if error:
                raise SourceError(error)
    except StageFailedError:
        pass


def test_only_rows_that_no_reader_needs_are_pruned(either):
    day = {"source": "a", "vendor": "a", "usage_date": JULY_1}
    total = day | {"recorded_at": OLD, "is_restatement": False, "previous_usd": Decimal(1), "cost_usd": Decimal(2)}
    mark = {"track": "costs", "usage_date": JULY_1}
    sent = {"alert_key": "k", "channel": "slack", "status": "failed"}
    figure = {"source": "a", "period_start": JULY_1, "period_end": JULY_1, "measure": "total_usd"}
    span = {"check_name": "coverage", "first_day": JULY_1, "last_day": JULY_1, "checked_at": OLD}
    compared = day | {"other_source": "b", "other_sequence": 1, "overlap": "all"}
    gone, kept = False, True
    cases = {
        "ops.built_days": [
            (gone, mark | {"sequence": 1}),
            (gone, mark | {"sequence": 2, "own_inputs": "x"}),
            (kept, mark | {"sequence": 3, "own_inputs": "y"}),
            (kept, mark | {"sequence": 4}),
            (kept, mark | {"sequence": 1, "track": "checked costs"}),
        ],
        "ops.source_memos": [
            (gone, {"source": "a", "sequence": 1}),
            (kept, {"source": "a", "sequence": 2}),
            (kept, {"source": "b", "sequence": 1}),
        ],
        "ops.source_gaps": [
            (gone, {"source": "a", "sequence": 1}),
            (kept, {"source": "a", "sequence": 2, "id": "x"}),
            (kept, {"source": "a", "sequence": 2, "id": "y"}),
        ],
        "ops.source_comparisons": [
            (gone, compared | {"sequence": 1, "verdict": "same"}),
            (kept, compared | {"sequence": 2, "verdict": "same"}),
            (kept, compared | {"sequence": 3, "verdict": "different"}),
        ],
        "ops.data_freshness": [
            (gone, {"source": "a", "vendor": "a", "checked_at": OLD}),
            (kept, {"source": "a", "vendor": "a", "checked_at": NOW - DAY}),
            (kept, {"source": "a", "vendor": "a", "checked_at": NOW}),
        ],
        "ops.check_failures": [
            (gone, span | {"sequence": 1, "is_failing": False}),
            (kept, span | {"sequence": 2, "is_failing": True}),
        ],
        "ops.notification_log": [
            (gone, sent | {"attempted_at": OLD - DAY}),
            (kept, sent | {"attempted_at": OLD}),
            (kept, sent | {"attempted_at": OLD - DAY, "channel": "email", "status": "sent"}),
        ],
        "ops.vendor_figures": [
            (gone, figure | {"fetched_at": OLD - DAY}),
            (kept, figure | {"fetched_at": OLD}),
            (kept, figure | {"fetched_at": NOW + 400 * DAY}),
        ],
        "ops.daily_totals": [
            (kept, total | {"sequence": 1, "previous_usd": None}),
            (gone, total | {"sequence": 2}),
            (kept, total | {"sequence": 3, "is_restatement": True}),
            (kept, total | {"sequence": 4}),
            (kept, total | {"sequence": 5, "cost_usd": None}),
        ],
    }

    def whole(name, rows):
        return sorted((dict.fromkeys(TABLES[name].columns) | row for row in rows), key=repr)

    with either.project.warehouse() as warehouse:
        for name, rows in cases.items():
            warehouse.append(TABLES[name], whole(name, [row for _, row in rows]))
    pruned(either)
    with either.project.warehouse() as warehouse:
        for name, rows in cases.items():
            left = [
                row | {k: v.normalize() for k, v in row.items() if isinstance(v, Decimal)}
                for row in warehouse.read_whole(TABLES[name])
            ]
            assert whole(name, left) == whole(name, [row for stays, row in rows if stays]), name


def test_each_outage_is_alerted_once_however_much_of_the_run_log_is_pruned(either):
    attempt(either, "first")
    attempt(either)
    pruned(either, 40)
    assert [row["error"] for row in stored(either, "ops.pipeline_runs")] == ["first"]
    with either.project.reader() as reader:
        assert failing_sources(reader) == {}
    attempt(either, "second")
    pruned(either, 40)
    attempt(either, "second, still")
    assert [alert["body"].splitlines()[0] for alert in either.alerts()] == ["first", "second"]


@pytest.mark.usefixtures("unpublished")
def test_a_failing_build_stays_one_spell_after_the_builds_before_it_are_pruned(site):
    days = Window.ending(JULY_1, 3)
    site.configure(SETTINGS)
    for error, days_later in [("first", 0), (None, 40), ("second", 40), ("second, still", 0)]:
        attempt(site, error, "build", days)
        pruned(site, days_later)
    assert [alert["body"] for alert in site.alerts()] == ["first", "second"]


@pytest.mark.usefixtures("unpublished")
def test_a_crash_while_the_run_log_is_pruned_neither_repeats_nor_loses_an_alert(site, monkeypatch):
    def refuse(*_):
        raise WarehouseError("disk full")

    def crash():
        site.now += 40 * DAY
        with monkeypatch.context() as patch:
            patch.setattr(DuckDbWarehouse, "delete", refuse)
            assert prune(site.project) == ["disk full"]

    site.configure(SETTINGS)
    attempt(site)
    attempt(site, "first")
    crash()
    attempt(site, "first, still")
    attempt(site)
    crash()
    attempt(site, "second")
    told = [alert["body"].splitlines()[0] for alert in site.alerts() if alert["title"] == "Loading focus failed"]
    assert told == ["first", "second"]


@pytest.mark.slow
def test_bigquery_is_pruned_once_a_week_and_finding_that_out_is_free(tmp_path):
    site = BigQuerySite(tmp_path, NOW).configure(SETTINGS)
    pruned(site)
    sent = len(site.sent())
    pruned(site, 6)
    assert len(site.sent()) == sent
    pruned(site, 1)
    assert 0 < len(site.sent()) - sent <= 13


def test_the_duckdb_file_stops_growing_under_a_memo_that_keeps_changing(site):
    site.configure(SETTINGS)
    sizes = []
    for day in range(8):
        memos = [{"source": "a", "sequence": 24 * day + hour, "memo": os.urandom(50_000).hex()} for hour in range(24)]
        with site.project.warehouse() as warehouse:
            warehouse.append(TABLES["ops.source_memos"], [memo | {"saved_at": site.now} for memo in memos])
        pruned(site, 1)
        sizes.append(site.project.settings.duckdb_path.stat().st_size)
    assert max(sizes[4:]) <= max(sizes[:4]) + 1_000_000


@pytest.mark.slow
def test_pruning_the_sample_changes_no_report_and_leaves_nothing_to_rebuild(demo_copy):
    def seen():
        project = demo_copy.project
        with project.reader() as reader:
            plan = read_plan(reader, project)
            month = Window.month_of(project.today) & project.history
            reports = [each.build(reader, project, month) for each in (freshness, reconciliation, forecast)]
            published = read_index(published_folder(project.settings)).tables
            marts = {name: files for name, files in published.items() if not name.startswith("ops.")}
            return reports, plan.builds(), plan.check(), activity.last_built_at(reader), marts

    with demo_copy.project.warehouse() as warehouse:
        mark_built(demo_copy, warehouse)
    before, marks, now = seen(), len(stored(demo_copy, "ops.built_days")), demo_copy.now
    pruned(demo_copy, 40)
    demo_copy.now = now
    assert len(stored(demo_copy, "ops.built_days")) < marks
    assert seen() == before


def mark_built(site, warehouse):
    """As a build of all history does, without dbt."""
    plan = read_plan(warehouse, site.project)
    plan.record(warehouse, plan.finished(Step(plan.history)), site.now)


def deliver(site, cost, *, is_built=True):
    site.now += timedelta(minutes=1)
    site.write("a.csv", focus_csv({JULY_1: 1, JULY_1 + DAY: cost}))
    assert site.ingest() == {}
    if is_built:
        with site.project.warehouse() as warehouse:
            mark_built(site, warehouse)


def raw_costs(site):
    return sorted(row["cost"] for row in site.rows(RAW, "cost"))


@pytest.mark.usefixtures("unpublished")
def test_superseded_raw_rows_stay_by_default(site):
    site.configure(SETTINGS)
    deliver(site, 2)
    deliver(site, 3)
    site.now += 400 * DAY
    deliver(site, 3)
    pruned(site)
    assert raw_costs(site) == [1, 2, 3]


def test_a_setting_removes_loads_replaced_long_ago_and_a_crashs_rows_but_never_a_current_load(either):
    either.configure(f"{SETTINGS}retention.superseded_days = 10")
    deliver(either, 2)
    deliver(either, 3)
    either.now += 20 * DAY
    deliver(either, 4)
    [table] = either.project.sources[0].raw_tables
    orphan = {"source": "focus", "load_id": "crashed", "usage_date": JULY_1, "scope": "", "cost": Decimal(99)}
    with either.project.warehouse() as warehouse:
        warehouse.append(table, [dict.fromkeys(table.columns) | orphan])
    ledger = len(stored(either, "ops.load_ledger"))
    pruned(either)
    assert (raw_costs(either), len(stored(either, "ops.load_ledger"))) == ([1, 3, 4], ledger)


@pytest.mark.usefixtures("unpublished")
def test_superseded_rows_are_found_in_parts_under_a_byte_cap(site, monkeypatch):
    site.configure(f"{SETTINGS}retention.superseded_days = 1")
    deliver(site, 2)
    deliver(site, 3)
    site.now += 5 * DAY
    deliver(site, 3)
    query = DuckDbWarehouse.query

    def capped_at_a_day(warehouse, sql, **parameters):
        if RAW in sql and "load_id" in sql:
            start, end = map(date.fromisoformat, re.findall(r"usage_date [<>]=? date '([\d-]+)'", sql)[-2:])
            if end - start > DAY:
                raise WarehouseError("bytesBilledLimitExceeded")
        return query(warehouse, sql, **parameters)

    monkeypatch.setattr(DuckDbWarehouse, "query", capped_at_a_day)
    pruned(site)
    assert raw_costs(site) == [1, 3]


@pytest.mark.usefixtures("unpublished")
def test_superseded_rows_stay_while_the_facts_still_rest_on_them(site):
    site.configure(f"{SETTINGS}retention.superseded_days = 1")
    deliver(site, 2)
    deliver(site, 3, is_built=False)
    pruned(site, 5)
    assert raw_costs(site) == [1, 2, 3]


@pytest.mark.slow
@pytest.mark.lean
@pytest.mark.usefixtures("unpublished")
def test_the_rows_behind_a_closed_months_statement_and_its_changes_stay(site):
    site.configure(f"{SETTINGS}retention.superseded_days = 1")
    deliver(site, 2, is_built=False)
    deliver(site, 3, is_built=False)
    site.now += 20 * DAY
    site.build()
    with site.project.warehouse() as warehouse:
        assert close_month(site.project, warehouse, "2026-07", force=True).is_frozen
    deliver(site, 4)
    deliver(site, 5)
    site.now += 20 * DAY
    deliver(site, 5)
    pruned(site)
    assert raw_costs(site) == [1, 3, 4, 5]


def test_abandoned_folders_go_and_old_replies_only_when_asked_and_nothing_else(site, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(site.folder / "tmp"))
    site.configure(f"landing_zone = 'landing'\n{SETTINGS}")
    reply = "openai-120000-0123456789abcdef.json"
    ages = {
        f"landing/openai/2026/05/01/{reply}": None,
        f"landing/openai/2026/06/01/{reply}": None,
        f"tmp/{SCRATCH_PREFIX}killed/rows.parquet": 3,
        ".billing/dbt/tmpkilled/target": 3,
        ".billing/dbt/parsed-oldest/manifest.json": 9,
        ".billing/billing.duckdb.tmp/duckdb_temp_storage-0.tmp": 3,
    }
    kept = {
        "landing/openai/2026/06/01/notes.json": None,
        f"landing/openai/2026/07/01/{reply}": None,
        f"tmp/{SCRATCH_PREFIX}running/rows.parquet": 0,
        "tmp/billing-pipeline/theirs": 3,
        ".billing/dbt/parsed-previous/manifest.json": 8,
        ".billing/dbt/parsed-current/manifest.json": 7,
        ".billing/dbt/last-build/dbt.log": 7,
    }
    for name, age in (ages | kept).items():
        file = site.write(name, "x")
        for path in (file, file.parent) if age is not None else ():
            os.utime(path, ((datetime.now(UTC) - age * DAY).timestamp(),) * 2)
    prune(site.project)
    assert len(list(site.folder.rglob(reply))) == 3
    site.now += DAY
    pruned(site.configure(f"landing_zone = 'landing'\n{SETTINGS}retention.landing_zone_days = 30"))
    assert [name for name in ages | kept if (site.folder / name).exists()] == list(kept)
    assert not (site.folder / "landing/openai/2026/05").exists()


@pytest.mark.parametrize("value", ["0", "-1", "1.5", "true", "'never'", "99999999999"])
def test_a_bad_retention_is_refused_with_what_to_write(site, value):
    with pytest.raises(SettingsError, match=r'retention\.run_days: write a whole number of days .* or "forever"'):
        _ = site.configure(f"{SETTINGS}retention.run_days = {value}").project
