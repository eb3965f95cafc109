"""What is kept on disk only to save time: dbt's parse and the published copy. Damage to either must heal."""

import json
import re
import shutil
from datetime import date
from pathlib import Path
from unittest import mock

import duckdb
import pytest

from billing_assets.analysis.completeness.days import cost_days
from billing_assets.checks.doctor import examine
from billing_assets.core.days import Window
from billing_assets.core.errors import BuildError, WarehouseError
from billing_assets.pipeline.build.dbt_command import Dbt
from billing_assets.pipeline.build.models import read_manifest, table_name
from billing_assets.pipeline.planner.plan import Step, read_plan
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.duckdb import parts, publishing
from billing_assets.warehouse.duckdb import reader as duckdb_reader
from billing_assets.warehouse.duckdb.published import INDEX, published_folder, read_index
from billing_assets.warehouse.duckdb.rollups import DETAIL
from tests.harness import Site

FEE = "start_date = 2026-07-01\n[[fixed_fees]]\nvendor = 'figma'\nfrom = 2026-07-01\nmonthly_usd = {}\n"
VENDORS = "billing_marts.daily_cost_by_vendor"

DAMAGE = {
    "empty": lambda file: file.write_bytes(b""),
    "cut": lambda file: file.write_bytes(file.read_bytes()[:-9]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
}


def diagnosis(site, subject):
    return next(found for found in examine(site.project) if found.subject == subject)


class Parser:
    """Leaves what `dbt parse` leaves, or as much of the manifest as the disk has room for."""

    def __init__(self):
        self.room, self.runs = None, 0

    def __call__(self, arguments, environment):
        self.runs += 1
        target = Path(arguments[arguments.index("--target-path") + 1])
        (target / "partial_parse.msgpack").write_bytes(b"\x80" * 20)
        (target / "manifest.json").write_text(json.dumps({"nodes": {}})[: self.room])
        return "" if self.room is None else "[Errno 28] No space left on device"


@pytest.mark.parametrize("room", [0, 5])
def test_a_manifest_that_the_disk_had_no_room_for_is_not_kept(site, room):
    parser = Parser()
    dbt, parser.room = Dbt(site.configure(FEE.format(31)).project, parser), room
    with pytest.raises(BuildError, match="No space left"):
        dbt.manifest()
    parser.room = None
    assert json.loads(dbt.manifest().read_text()) == json.loads(dbt.manifest().read_text()) == {"nodes": {}}
    assert parser.runs == 2


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["manifest.json", "partial_parse.msgpack", "checksums"])
def test_a_damaged_parse_is_made_again(site, name, damage):
    parser = Parser()
    dbt = Dbt(site.configure(FEE.format(31)).project, parser)
    DAMAGE[damage](dbt.manifest().with_name(name))
    assert dbt.is_cache_damaged
    assert json.loads(dbt.manifest().read_text()) == {"nodes": {}}
    assert (parser.runs, dbt.is_cache_damaged) == (2, False)


@pytest.mark.slow
def test_doctor_replaces_a_cut_manifest(site):
    manifest = Dbt(site.configure(FEE.format(31)).project, Parser()).manifest()
    DAMAGE["cut"](manifest)
    assert "dbt's manifest" in diagnosis(site, "caches").detail
    assert diagnosis(site, "caches").detail == "none is damaged"
    assert VENDORS in map(table_name, read_manifest(manifest)["nodes"].values())


def test_the_demo_starts_though_its_remembered_first_day_is_empty(site):
    first = site.configure("demo = true").project.settings.start_date
    site.write(".billing/sample-start-date", "")
    assert site.project.settings.start_date == first


def test_doctor_fails_a_folder_that_cannot_be_written(site):
    site.configure(FEE.format(31)).query("select 1")
    with mock.patch.object(Path, "write_bytes", side_effect=OSError(28, "No space left on device")):
        found = diagnosis(site, "disk")
    assert (found.status, "No space left" in found.detail) == ("FAILED", True)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("caches"))
    site.configure(FEE.format(31)).load()
    return site


@pytest.fixture
def built(original, tmp_path):
    site = Site(shutil.copytree(original.folder, tmp_path / "copy"))
    site.published = published_folder(site.project.settings)
    return site


def reported(site):
    with site.project.reader() as reader:
        return reader.query(f"select sum(cost_usd) as total from {reader.table(VENDORS)}")[0]["total"]


def published_file(site, name):
    return site.published / (name if name == INDEX else min(read_index(site.published).tables[name].values()))


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", [INDEX, VENDORS])
def test_a_damaged_published_copy_is_named_to_readers_and_repaired_by_the_next_run(built, name, damage):
    DAMAGE[damage](published_file(built, name))
    with pytest.raises(WarehouseError, match=r"is damaged\. `billing run`"):
        reported(built)
    assert built.ingest() == {}
    assert reported(built) == 20


@pytest.mark.slow
@pytest.mark.parametrize("name", [INDEX, VENDORS])
def test_doctor_says_that_the_published_copy_was_damaged_and_fails_if_it_stays_so(built, name):
    DAMAGE["empty"](published_file(built, name))
    with mock.patch.object(publishing, "checksum", side_effect=OSError(28, "No space left on device")):
        assert diagnosis(built, "caches").status == "FAILED"
    assert not list(built.published.glob(".draft*"))
    assert "now written again: the copy that reports read" in diagnosis(built, "caches").detail
    assert (diagnosis(built, "caches").detail, reported(built)) == ("none is damaged", 20)


@pytest.mark.slow
def test_no_glob_selects_a_published_table_and_the_manuals_query_gives_its_total(built, monkeypatch):
    (built.published / f"{VENDORS}.from-an-earlier-release.parquet").write_bytes(b"PAR1")
    replaced = published_file(built, VENDORS)
    built.configure(FEE.format(62)).load()
    assert replaced.exists()
    assert all(re.fullmatch("[0-9a-f]{32}", file.name) for file in built.published.iterdir() if file.name != INDEX)
    with duckdb_reader.connect() as connection:
        for glob in ("*", "*.parquet", "*daily_cost_by_vendor*"):
            with pytest.raises(duckdb.Error):
                connection.execute(f"from read_parquet('{built.published}/{glob}', union_by_name = true)")
        manual = (Path(__file__).parents[2] / "docs/operations.md").read_text()
        monkeypatch.chdir(built.folder)
        assert connection.execute(re.search("```sql(.*?)```", manual, re.DOTALL)[1]).fetchall() == [("figma", 40)]


def set_cost(site, first, last, dollars, *, ends):
    """As a build of those days of July would."""
    project, step = site.project, Step(Window.inclusive(date(2026, 7, first), date(2026, 7, last)))
    with project.warehouse() as warehouse:
        plan = read_plan(warehouse, project)
        plan.record(warehouse, plan.started(step), site.now)
        for mart in (VENDORS, DETAIL):
            warehouse.query(f"update {mart} set cost_usd = {dollars} where {within('usage_date', step.window)}")
        plan.record(warehouse, plan.finished(step) if ends else [], site.now, after=1)


def totals(site):
    with site.project.reader() as reader:
        sums = reader.table(DETAIL, Window.month_of(date(2026, 7, 1)), summed=True)
        return {reported(site), reader.query(f"select sum(cost_usd) as total from {sums}")[0]["total"]}


@pytest.mark.slow
@pytest.mark.parametrize("many_rows", [(1_000_000, 0), (0, 1_000_000)], ids=["month to week", "week to month"])
def test_a_build_that_ends_does_not_publish_the_days_of_one_that_failed(built, monkeypatch, many_rows):
    monkeypatch.setattr(parts, "_MANY_ROWS", many_rows[0])
    set_cost(built, 2, 3, 1000, ends=False)
    set_cost(built, 5, 9, 2, ends=True)
    assert totals(built) == {25}
    monkeypatch.setattr(parts, "_MANY_ROWS", many_rows[1])
    set_cost(built, 20, 20, 2, ends=True)
    assert totals(built) == {26}
    set_cost(built, 2, 3, 3, ends=True)
    assert totals(built) == {30}


@pytest.mark.slow
def test_a_failed_builds_days_are_missing_and_not_free_once_their_published_rows_are_lost(built):
    set_cost(built, 2, 3, 1000, ends=False)
    DAMAGE["cut"](published_file(built, VENDORS))
    built.query("select 1")
    with built.project.reader() as reader:
        days = cost_days(reader, built.project, built.project.history)
    assert [day.usage_date.day for day in days if day.status == "missing"] == [2, 3]
    assert totals(built) == {18}


@pytest.mark.slow
def test_weeks_that_start_date_has_moved_past_are_published_no_more(built, monkeypatch):
    monkeypatch.setattr(parts, "_MANY_ROWS", 0)
    built.query("select 1")
    built.configure(FEE.format(31).replace("start_date = 2026-07-01", "start_date = 2026-07-15"))
    set_cost(built, 15, 20, 1, ends=True)
    assert totals(built) == {6}


@pytest.mark.slow
def test_a_users_own_views_and_tables_are_left_alone(built):
    theirs = {
        "view billing_marts.totals": f"select sum(cost_usd) as total from {VENDORS}",
        'view billing_marts."By day"': f"select usage_date, cost_usd from {VENDORS}",
        'table billing_marts."My notes"': "select date '2026-07-01' as usage_date",
        "table billing_marts.targets": "select 'July' as usage_date",
        "table ops.gone": "select date '2026-07-01' as usage_date",
        "view ops.broken": "from ops.gone",
        "view billing_marts.broken": "from ops.gone",
    }
    before = set(read_index(built.published).tables)
    built.query("; ".join([*(f"create {name} as {sql}" for name, sql in theirs.items()), "drop table ops.gone"]))
    built.configure(FEE.format(62)).load()
    assert built.query("from billing_marts.totals") == [{"total": 40}]
    assert (reported(built), set(read_index(built.published).tables)) == (40, before)
