"""Reading event files, and which days they show to be known and finished."""

import csv
import io
import json
import zipfile
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from billing_assets.connector.files.reader import FileReader
from billing_assets.core.errors import SettingsError
from billing_assets.demo import events as demo_events
from billing_assets.demo.company import Company
from billing_assets.pipeline.ingest.load import load_source
from tests.analysis.attribution.scenario import event, jsonl, june, known_days, stored_events
from tests.vendors.event_files import SETTINGS, deliver, hourly, whole


@pytest.fixture
def site(site):
    return site.configure(SETTINGS)


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
def test_mapped_columns_and_values_inside_json_are_counted_by_utc_day(site, form):
    site.configure(f"{SETTINGS}columns = {{ event_timestamp = 'ts', merchant_id = 'props.shop.id' }}")
    times = ["2026-06-30T20:00:00-07:00", "2026-07-01T03:00:00Z", "2026-07-01T01:00:00+02:00"]
    rows = [{"ts": time, "event_type": "x", "props": json.dumps({"shop": {"id": "007"}})} for time in times]
    table = io.StringIO()
    csv.writer(table).writerows([rows[0], *(row.values() for row in rows)])
    path = site.write(f"events/all.{form}", table.getvalue() if form == "csv" else jsonl(rows))
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    assert site.ingest() == {}
    assert stored_events(site, "usage_date, merchant_id, app") == {
        (june(30), "007", None): 1,
        (june(31), "007", None): 2,
    }


def test_a_zipped_file_counts_and_a_stray_workbook_or_backup_does_not(site):
    site.write("events/notes.xlsx", "not events")
    for name in ("a.jsonl.zip", "backup.zip"):
        with zipfile.ZipFile(site.folder / "events" / name, "w") as archive:
            archive.writestr("a.jsonl", jsonl(hourly(1, 1) if name == "a.jsonl.zip" else hourly(2, 2)))
    assert deliver(site) == {1: 6}


def test_an_id_is_the_same_however_a_file_spells_it(site):
    deliver(site, a=[event(1, merchant_id=spelling) for spelling in (12, 12.0, " 12 ", "1.20", "", None)])
    assert stored_events(site, "merchant_id") == {"12": 3, "1.20": 1, None: 2}


def test_padded_cells_and_placeholders_count_as_the_clean_ones(site):
    rows = ["2026-06-01, x , m1", " 2026-06-01 ,x,m1\t", "2026-06-01,x, NULL", "2026-06-01,x,", " , , "]
    site.write("events/a.csv", "\n".join(["event_timestamp,event_type,merchant_id", *rows]))
    assert site.ingest() == {}
    assert stored_events(site, "event_type, merchant_id") == {("x", "m1"): 2, ("x", None): 2}


@pytest.mark.parametrize(("form", "row"), [("csv", 3), ("jsonl", 2), ("parquet", 2)])
def test_an_event_without_a_type_is_refused_by_its_row(site, form, row):
    rows = [event(1), event(1, ""), event(1), event(1, "")]
    text = "\n".join(",".join(cells) for cells in [rows[0], *(each.values() for each in rows)])
    path = site.write(f"events/a.{form}", text if form == "csv" else jsonl(rows))
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    assert f"row {row}: event_type has no value" in site.ingest()["events"]


def test_a_quiet_day_inside_a_file_had_none_but_days_outside_files_are_unknown(site):
    deliver(site, a=[event(2), event(4), event(-400)], b=[event(6)])
    assert known_days(site) == {june(2), june(3), june(4), june(6)}


def test_a_day_is_unfinished_until_a_file_goes_on_after_it(site):
    site.now = datetime(2026, 6, 2, 12, tzinfo=UTC)
    deliver(site, a=hourly(1, 2))
    site.now = datetime(2026, 6, 3, 12, tzinfo=UTC)
    deliver(site)
    assert known_days(site, "is_final") == {june(1)}
    deliver(site, b=hourly(3, 3))
    assert known_days(site, "is_final") == {june(1), june(2)}


def test_files_add_up_and_a_deleted_one_keeps_its_events(site):
    assert deliver(site, a=hourly(1, 2)) == {1: 6, 2: 6}
    (site.folder / "events/a.jsonl").unlink()
    assert deliver(site, late=[event(1), event(1)]) == {1: 8, 2: 6}


def test_an_edited_file_replaces_its_days(site):
    deliver(site, a=hourly(1, 3))
    assert deliver(site, a=hourly(1, 1, range(7)) + hourly(3, 3, range(2))) == {1: 7, 3: 2}


def test_an_unchanged_file_is_not_read_again(site, monkeypatch):
    deliver(site, a=hourly(1, 2))
    monkeypatch.delattr(FileReader, "count")
    assert not load_source(site.project, site.project.sources[0]).changed_days


def final_days(site):
    return {day.day for day in known_days(site, "is_final")}


def test_a_files_date_does_not_finish_a_day_that_it_stops_in(site):
    deliver(site, a=whole(1, 2)[:-6])
    assert final_days(site) == {1}
    deliver(site, b=whole(2, 2)[-6:])
    assert final_days(site) == {1, 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("when,event_type\n2026-06-02,x\n", "no column event_timestamp"),
        ("event_timestamp,event_type\nyesterday,x\n", "`yesterday` is not a date"),
        ("event_timestamp,event_type\n6/2/26,x\n", "date_order"),
        (jsonl(hourly(2, 2))[:-20], "cut off"),
    ],
)
def test_a_bad_file_is_named_and_nothing_of_its_delivery_is_stored(site, text, cause):
    deliver(site, good=hourly(1, 1))
    site.write("events/another.jsonl", jsonl(hourly(3, 3)))
    site.write("events/bad.csv", text)
    error = site.ingest()["events"]
    assert "events/bad.csv" in error
    assert cause in error
    assert stored_events(site) == {june(1): 6}


def test_a_changed_mapping_reads_the_files_again_and_a_misspelt_one_is_pointed_out(site):
    deliver(site, a=hourly(1, 1))
    project = site.configure(f"{SETTINGS}columns.user_id = 'usr'").project
    assert "no event just read has a value in `usr`" in str(load_source(project, project.sources[0]))
    assert stored_events(site, "user_id") == {None: 6}


@pytest.mark.parametrize("keys", ["", "path = 'x'\ntable = 'p.d.t'"])
def test_events_come_from_one_place(site, keys):
    with pytest.raises(SettingsError, match="events: set either `table` or `path`"):
        _ = site.configure(f"start_date = 2026-06-01\n[events]\n{keys}").project


def test_the_samples_messages_do_not_rise_with_the_assistants_spike(site):
    company = Company(june(1), site.now)
    demo_events.write_files(site.folder, company)
    messages = {
        day: (site.folder / f"events/{day}.jsonl").read_text().count("assistant.message") for day in company.days
    }
    usual = max(count for day, count in messages.items() if day not in company.assistant_spike)
    assert 0 < max(messages[day] for day in company.assistant_spike) < 1.05 * usual
