"""Event files after a change of columns or `date_order`. Each event counts once, on its own day."""

import json
from datetime import date, datetime, timedelta

import pytest

from billing_assets.core.days import Window
from billing_assets.pipeline.ingest.load import load_source
from tests.analysis.attribution.scenario import event, jsonl, june, stored_events
from tests.vendors.event_files import SETTINGS, deliver, whole

REMAPPED = f"{SETTINGS}columns.merchant_id = 'shop'"
RETIMED = f"{SETTINGS}columns.event_timestamp = 'received'"


@pytest.fixture
def site(site):
    return site.configure(SETTINGS)


def stream(first, last):
    """Each event is received three hours after it happened."""
    rows = whole(first, last)
    received = (datetime.fromisoformat(row["event_timestamp"]) + timedelta(hours=3) for row in rows)
    return [row | {"shop": "s", "received": time.isoformat()} for row, time in zip(rows, received, strict=True)]


def slashed(first, last):
    return [
        row | {"event_timestamp": f"06/{row['event_timestamp'][8:10]}/2026 {row['event_timestamp'][11:19]}"}
        for row in stream(first, last)
    ]


def remove(site, name):
    (site.folder / f"events/{name}.jsonl").unlink()


def proven_days(site):
    newest = "qualify row_number() over (partition by source, usage_date, scope order by sequence desc) = 1"
    return {row["usage_date"] for row in site.query(f"from (from ops.load_ledger {newest}) where proves_day")}


def as_format_1(site):
    with site.project.warehouse() as warehouse:
        connection = warehouse.connection
        [(memo,)] = connection.execute("select memo from ops.source_memos order by sequence desc limit 1").fetchall()
        files = json.loads(memo)["files"]
        for seen in files.values():
            seen["stamp"] = seen["stamp"].rpartition(":")[0] + ":b405cb8c"
        connection.execute("update ops.source_memos set memo = ?", [json.dumps({"files": files})])


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_events_exported_under_a_new_name_after_a_remap_count_once(site, is_forgotten):
    deliver(site, a=stream(1, 1), b=stream(2, 3)[:-6])
    remove(site, "a"), remove(site, "b")
    site.configure(REMAPPED)
    if is_forgotten:
        deliver(site)
    assert deliver(site, all=[*stream(1, 4), event(2, at="12:30:00", shop="s")]) == {1: 24, 2: 25, 3: 24, 4: 24}
    assert stored_events(site, "merchant_id") == {"s": 97}


@pytest.mark.parametrize("name", ["recent", "newer"])
def test_a_rolling_export_keeps_the_day_that_it_starts_in_through_remaps(site, name):
    deliver(site, recent=stream(1, 3))
    remove(site, "recent")
    assert deliver(site.configure(REMAPPED), **{name: stream(2, 4)[10:]}) == {1: 24, 2: 24, 3: 24, 4: 24}
    assert deliver(site.configure(f"{SETTINGS}columns.app = 'shop'")) == {1: 24, 2: 24, 3: 24, 4: 24}


@pytest.mark.parametrize("name", ["recent", "newer"])
def test_a_remapped_rolling_export_that_starts_in_quiet_hours_counts_once(site, name):
    deliver(site, recent=[*stream(1, 2), *(event(1, at=f"09:{minute}:30") for minute in range(10, 60))])
    remove(site, "recent")
    assert deliver(site.configure(REMAPPED), **{name: stream(1, 3)[18:]}) == {1: 74, 2: 24, 3: 24}


@pytest.mark.parametrize("settings", [REMAPPED, RETIMED], ids=["remapped", "retimed"])
def test_late_events_still_add_to_what_other_settings_read(site, settings):
    deliver(site, a=stream(1, 2))
    remove(site, "a")
    late = [event(1, at="00:10:00"), event(2, at="00:10:00"), event(2, at="23:10:00")]
    late = [row | {"received": row["event_timestamp"]} for row in late]
    assert deliver(site.configure(settings), late=late) == {1: 25, 2: 26}


@pytest.mark.parametrize("case", ["bare dates", "format 1", "retimed", "retimed and rolling"])
def test_what_cannot_be_told_is_refused_with_a_fix_that_works(site, case):
    rows = stream(1, 4)
    if case == "bare dates":
        rows = [row | {"event_timestamp": row["event_timestamp"][:10]} for row in rows]
    deliver(site, a=rows[:72])
    if case == "format 1":
        as_format_1(site)
    remove(site, "a")
    name, settings = "a" if "rolling" in case else "b", RETIMED if "retimed" in case else REMAPPED
    site.configure(settings).write(f"events/{name}.jsonl", jsonl(rows[24:]))
    error = site.ingest()["events"]
    assert f"events/{name}.jsonl" in error
    assert "Put the earlier settings back" in error
    assert sum(stored_events(site).values()) == 72
    deliver(site.configure(SETTINGS))
    counts = deliver(site.configure(settings))
    assert (counts[1], sum(counts.values())) == (24, 96)


@pytest.mark.parametrize(("name", "last"), [("a", 2), ("a", 3), ("moved", 2)], ids=["unchanged", "grown", "moved"])
def test_a_corrected_timestamp_column_leaves_nothing_on_the_misread_days(site, name, last):
    deliver(site.configure(RETIMED), a=stream(1, 2))
    if (name, last) != ("a", 2):
        remove(site, "a")
        site.write(f"events/{name}.jsonl", jsonl(stream(1, last)))
    assert deliver(site.configure(SETTINGS)) == dict.fromkeys(range(1, last + 1), 24)
    assert proven_days(site) == {june(day) for day in range(1, last + 1)}


def test_a_run_of_some_days_corrects_the_times_of_all(site):
    deliver(site, a=stream(1, 2))
    assert site.configure(RETIMED).ingest(Window.inclusive(june(3), june(3))) == {}
    assert stored_events(site) == {june(1): 21, june(2): 24, june(3): 3}


def test_events_that_new_times_move_to_a_day_left_behind_do_not_replace_it(site):
    deliver(site.configure(RETIMED), a=stream(1, 2))
    assert deliver(site, a=stream(1, 3)[21:]) == {1: 21, 2: 24, 3: 24, 4: 3}
    assert deliver(site.configure(SETTINGS)) == {1: 24, 2: 24, 3: 24}


def test_a_day_that_keeps_its_earlier_times_is_pointed_out(site):
    deliver(site, a=stream(1, 2))
    deliver(site, a=stream(1, 3)[10:])
    project = site.configure(RETIMED).project
    assert "2026-06-01 keeps its earlier times" in str(load_source(project, project.sources[0]))
    assert stored_events(site)[june(1)] == 24


@pytest.mark.parametrize(("name", "first", "last"), [("a", 1, 3), ("a", 2, 13), ("b", 1, 13)])
def test_a_corrected_date_order_leaves_the_misread_days_unknown(site, name, first, last):
    settings = SETTINGS.replace("06-01", "01-01")
    deliver(site.configure(f"{settings}date_order = 'dmy'"), a=slashed(1, 3))
    assert date(2026, 2, 6) in stored_events(site)
    if last != 3:
        remove(site, "a")
        site.write(f"events/{name}.jsonl", jsonl(slashed(first, last)))
    site.configure(f"{settings}date_order = 'mdy'")
    for _ in range(2):
        deliver(site)
        assert stored_events(site) == {june(day): 24 for day in range(first, last + 1)}
        assert proven_days(site) == set(stored_events(site))


def test_an_upgrade_is_no_change_of_settings(site):
    deliver(site, a=stream(1, 2))
    as_format_1(site)
    remove(site, "a")
    assert deliver(site, api=[row | {"app": "api"} for row in stream(2, 2)]) == {1: 24, 2: 48}
