"""Backups and restores on DuckDB. Nothing is built here."""

import shutil
import subprocess
import sys
from datetime import date

import pytest
from filelock import FileLock
from tenacity import stop_after_attempt

from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SettingsError, WarehouseError
from billing_assets.pipeline.copying import copy, transfer
from billing_assets.warehouse.duckdb import store
from billing_assets.warehouse.duckdb.reader import connect
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from billing_assets.warehouse.stored_format import VERSION
from tests.harness import Site
from tests.pipeline.copying.ends import PRIVATE, add_private_table, billing_copy, stated, stored_rows
from tests.samples import focus_csv
from tests.warehouse.formats.test_stored_formats import restore

SETTINGS = 'start_date = 2026-05-30\n[sources.aws]\ntype = "focus"\npath = "bill.csv"\n'
DAYS = Window.inclusive(date(2026, 5, 30), date(2026, 6, 3))


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Loaded twice, so that it holds superseded rows. Only read it."""
    site = Site(tmp_path_factory.mktemp("original")).configure(SETTINGS)
    for cost in ("7", "10.000000001"):
        site.now += DAY
        site.write("bill.csv", focus_csv(dict.fromkeys(DAYS, cost)))
        assert site.ingest() == {}
    add_private_table(site)
    return site


@pytest.fixture(scope="module")
def rows(original):
    return stored_rows(original)


@pytest.fixture(scope="module")
def backup(original):
    billing_copy(original, "--to", file := original.folder / "backups" / "first.duckdb")
    return file


@pytest.fixture
def empty(tmp_path):
    return Site(tmp_path / "new home").configure(SETTINGS)


@pytest.fixture
def used(original, tmp_path):
    shutil.copytree(original.folder, tmp_path / "used")
    return Site(tmp_path / "used", original.now)


def change(file, sql):
    with connect(file) as connection:
        connection.execute(sql)


def die_at_the_raw_tables(monkeypatch):
    def until_raw(source, target, table, totals):
        if table.dataset == "billing_raw":
            raise Killed
        transfer.transfer(source, target, table, totals)

    monkeypatch.setattr(copy, "transfer", until_raw)


def test_a_backup_restores_every_row_and_shows_the_current_dollars(backup, empty, rows, monkeypatch):
    monkeypatch.setattr(transfer, "MOST_ROWS", 3)
    assert empty.query("select 1")  # as `billing doctor` leaves it: with tables, and no data
    before = backup.read_bytes()
    printed = billing_copy(empty, "--from", backup, "--format", "json")
    assert {key: str(amount) for key, amount in stated(printed).items()} == {
        ("aws", "2026-05"): "20.000000002",
        ("aws", "2026-06"): "30.000000003",
    }
    assert stored_rows(empty) == rows
    assert rows[PRIVATE.name].total() == 3
    assert rows["billing_raw.focus_cost_and_usage_raw"].total() == 10
    assert (backup.read_bytes(), list(backup.parent.iterdir())) == (before, [backup])


def test_it_says_what_stayed_behind_and_what_the_new_settings_leave_out(used, empty):
    own = "create table ops.notes as select 1.5::double as x; create view billing_raw.mine as from " + PRIVATE.name
    change(path := used.project.settings.duckdb_path, own)
    before = path.read_bytes()
    empty.configure(SETTINGS.replace("aws", "amazon"))
    said = " ".join(billing_copy(used, "--to", empty.file).split())
    assert "aws 2026-06 $30.00 $30.00" in said
    assert "not ours: ops.notes." in said
    assert "until billing.toml names them: aws." in said
    assert f"billing --config '{empty.file}' run" in said
    assert not {"ops.notes", "billing_raw.mine"} & stored_rows(empty).keys()
    assert path.read_bytes() == before


def test_data_is_only_replaced_when_asked_and_the_users_own_tables_stay(backup, used, rows):
    path = used.project.settings.duckdb_path
    change(
        path,
        f"create table billing_raw.later_vendor as from {PRIVATE.name}; delete from ops.stated_totals; "
        "update ops.load_ledger set raw_table = 'later_vendor' where usage_date = '2026-06-01'; "
        "create schema billing_attrib; create view billing_attrib.fact_cost_attributed as select 1; "
        "create table billing_marts.daily_cost_by_vendor as select 1; create table billing_marts.mine as select 1; "
        "create table billing_marts.fact_cost_attributed as from billing_attrib.fact_cost_attributed; "
        f"create table billing_raw.my_snapshot as from {PRIVATE.name}",
    )
    before = path.read_bytes()
    with pytest.raises(SettingsError, match=r"already holds data.*--replace"):
        billing_copy(used, "--from", backup)
    with pytest.raises(SettingsError, match="Name a new file"):
        billing_copy(used, "--to", backup)
    assert path.read_bytes() == before
    billing_copy(used, "--from", backup, "--replace")
    assert stored_rows(used) == rows | {"billing_raw.my_snapshot": rows[PRIVATE.name]}
    with used.project.warehouse() as warehouse:
        left = warehouse.existing_tables()
    assert left >= {"billing_marts.mine", "billing_marts.fact_cost_attributed"}
    assert not left & {"billing_marts.daily_cost_by_vendor", "billing_attrib.fact_cost_attributed"}


def test_a_backup_replaces_an_earlier_one_and_no_other_database(original, backup, used, tmp_path):
    billing_copy(original, "--to", shutil.copy(backup, tmp_path / "earlier.duckdb"), "--replace")
    change(own := tmp_path / "analytics.duckdb", "create table orders as select 1")
    for file in (own, used.project.settings.duckdb_path):
        before = file.read_bytes()
        with pytest.raises(SettingsError, match="is not a backup"):
            billing_copy(original, "--to", file, "--replace")
        assert file.read_bytes() == before


def test_a_file_in_use_is_not_replaced_and_a_damaged_one_is(original, backup, tmp_path, monkeypatch):
    monkeypatch.setattr(store._connect_patiently.retry, "stop", stop_after_attempt(1))
    file = shutil.copy(backup, tmp_path / "blocks.duckdb")
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", hold, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(WarehouseError, match="Close the program"):
            billing_copy(original, "--to", file, "--replace")
    file.write_bytes(b"damaged")
    billing_copy(original, "--to", file, "--replace")
    assert file.stat().st_size > 1000


def test_half_a_copy_is_refused_by_all_until_it_is_run_again(backup, empty, rows, monkeypatch, tmp_path):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        die_at_the_raw_tables(patch)
        billing_copy(empty, "--from", backup)
    assert "did not finish" in empty.ingest()["aws"]
    with pytest.raises(WarehouseError, match="did not finish"):
        billing_copy(empty, "--to", tmp_path / "half.duckdb")
    billing_copy(empty, "--from", backup)
    assert stored_rows(empty) == rows


def test_a_backup_that_fails_leaves_the_earlier_one(original, backup, monkeypatch, tmp_path):
    file = tmp_path / "nightly.duckdb"
    file.write_bytes(b"earlier")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        die_at_the_raw_tables(patch)
        billing_copy(original, "--to", file, "--replace")
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == {file: b"earlier"}
    shutil.copy(backup, f"{file}.unfinished")  # as a kill leaves it
    billing_copy(original, "--to", file, "--replace")
    assert list(tmp_path.iterdir()) == [file]
    assert file.stat().st_size > 1000


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ("delete from {} where line_id = 0", "row_count on 2026-06-01 is 1, and should be 2"),
        ("update {} set cost = cost + 0.000000001 where paid", "sum_of_cost on 2012-01-01"),
        ("update {} set range = null where range = ''", "count_of_range"),
        ("update {} set seen_at = seen_at + interval 8 hour", "min_of_seen_at"),
    ],
)
def test_a_copy_that_differs_is_never_used(backup, empty, monkeypatch, fault, told):
    append = DuckDbWarehouse.append_select

    def faulty(warehouse, table, select):
        append(warehouse, table, select)
        if table.name == PRIVATE.name:
            warehouse.query(fault.format(table.name))

    monkeypatch.setattr(DuckDbWarehouse, "append_select", faulty)
    with pytest.raises(WarehouseError, match=told):
        billing_copy(empty, "--from", backup)
    with pytest.raises(WarehouseError, match="did not finish"):
        empty.query("select 1")


@pytest.mark.parametrize("lock", ["lock", "send-lock"])
@pytest.mark.parametrize("end", ["source", "target"])
def test_a_copy_waits_for_runs_at_both_ends(original, empty, monkeypatch, end, lock):
    monkeypatch.setattr("billing_assets.project.PATIENCE_SECONDS", 0)
    path = (original if end == "source" else empty).project.settings.duckdb_path
    with FileLock(f"{path}.{lock}"), pytest.raises(WarehouseError, match="Another run"):
        billing_copy(original, "--to", empty.file)


def test_a_backup_keeps_format_1_and_a_restore_migrates_it(tmp_path):
    old, file = restore(tmp_path / "old", 1), tmp_path / "old.duckdb"
    before = old.project.settings.duckdb_path.read_bytes()
    billing_copy(old, "--to", file)
    assert old.project.settings.duckdb_path.read_bytes() == before
    with connect(file) as connection:
        assert connection.sql("select version from ops.format_version").fetchall() == [(1,)]
    new = Site(tmp_path / "new", old.now).configure(old.file.read_text())
    billing_copy(new, "--from", file)
    assert stored_rows(new) == stored_rows(old)  # which migrates the original where it stands
    assert {row["track"] for row in new.query("from ops.built_days")} == {"checked costs", "checked queries"}


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (f"insert into ops.format_version values ({VERSION + 1})", "Upgrade billing-assets"),
        ("delete from ops.load_ledger", "holds no loads"),
        ("update ops.load_ledger set raw_table = 'gcp_billing_export_raw'", "loaded as another type"),
        ("alter table ops.incidents add column x double", "none of ours, x"),
        (None, "Cannot open"),
    ],
)
def test_an_unfit_backup_replaces_nothing(backup, used, tmp_path, damage, told):
    file, path = shutil.copy(backup, tmp_path / "unfit.duckdb"), used.project.settings.duckdb_path
    change(file, damage) if damage else file.write_bytes(backup.read_bytes()[:5000])
    before = path.read_bytes()
    with pytest.raises((SettingsError, WarehouseError), match=told):
        billing_copy(used, "--from", file, "--replace")
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ([], "Give one of"),
        (["--to", "a.duckdb", "--from", "b.duckdb"], "Give one of"),
        (["--to", "billing.toml", "--replace"], "Both ends"),
        (["--to", ".billing/billing.duckdb", "--replace"], "Both ends"),
        (["--to", ".env", "--replace"], "neither a settings file"),
        (["--to", "gs://bucket/a.duckdb"], "not a local file"),
        (["--to", "demo/billing.toml"], "cannot be mixed with the sample"),
        (["--to", "a.duckdb"], "does not exist"),
        (["--from", "a.duckdb"], "does not exist"),
    ],
)
def test_a_mistaken_command_creates_no_database(empty, monkeypatch, arguments, told):
    monkeypatch.chdir(empty.folder)
    empty.write("demo/billing.toml", "demo = true")
    with pytest.raises(SettingsError, match=told):
        billing_copy(empty, *arguments)
    assert not list(empty.folder.rglob("*.duckdb*"))


def test_the_sample_never_stands_as_real_data_nor_real_data_as_the_sample(backup, used, rows, tmp_path):
    demo, its_backup = Site(tmp_path / "demo").configure("demo = true"), tmp_path / "demo.duckdb"
    assert demo.ingest(source="redis") == {}
    billing_copy(demo, "--to", its_backup)
    for site, file in ((used, its_backup), (demo, backup)):
        with pytest.raises(SettingsError, match="cannot be mixed with the sample"):
            billing_copy(site, "--from", file, "--replace")
    billing_copy(demo, "--from", its_backup, "--replace")

    for opened in (demo.configure(SETTINGS).project.warehouse, demo.project.reader):
        with pytest.raises(WarehouseError, match="holds the sample company"), opened():
            pass
    with pytest.raises(WarehouseError, match="holds real data"), used.configure("demo = true").project.warehouse():
        pass
    assert stored_rows(used.configure(SETTINGS)) == rows


def test_a_load_job_has_at_most_4000_days_and_each_day_is_in_one():
    days = Window.inclusive(date(2010, 1, 1), date(2026, 12, 31))
    assert [len(part) for part in transfer.parts(dict.fromkeys(days, 1))] == [4000, len(days) - 4000]
    sizes = dict(zip(DAYS, (400_000, 600_000, 1, 3_000_000, 1), strict=True))
    assert [list(map(sizes.get, part)) for part in transfer.parts(sizes)] == [[400_000, 600_000], [1], [3_000_000], [1]]
