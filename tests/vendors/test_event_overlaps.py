"""Event files that repeat, overlap or are cut copies of each other. Each event counts once."""

import json
import random
from datetime import timedelta

import pytest

from billing_assets.pipeline.ingest.load import load_source
from tests.analysis.attribution.scenario import event, jsonl, june, stored_events
from tests.vendors.event_files import SETTINGS, deliver, hourly, whole


@pytest.fixture
def site(site):
    return site.configure(SETTINGS)


def test_overlapping_exports_are_refused_by_name_until_one_goes(site):
    deliver(site, short=hourly(1, 1, range(4)))
    site.write("events/long.jsonl", jsonl(hourly(1, 2)))
    assert "events/long.jsonl and events/short.jsonl repeat each other's events" in site.ingest()["events"]
    assert stored_events(site) == {june(1): 4}
    (site.folder / "events/short.jsonl").unlink()
    assert deliver(site) == {1: 6, 2: 6}


def test_the_same_events_are_a_repeat_however_each_file_spells_an_empty_id(site):
    deliver(site, a=[event(1, at=f"0{hour}:00:00", merchant_id="" if hour % 2 else None) for hour in range(4)])
    rows = [f"2026-06-01T0{hour}:00:00Z,consumer.order_placed," for hour in range(4)]
    site.write("events/b.csv", "\n".join(["event_timestamp,event_type,merchant_id", *rows]))
    assert "b.csv" in site.ingest()["events"]
    assert stored_events(site) == {june(1): 4}


def test_a_rotated_file_counts_once(site):
    deliver(site, log=hourly(1, 2))
    assert deliver(site, rotated=hourly(1, 2), log=hourly(2, 3, range(10, 12))) == {1: 6, 2: 8, 3: 2}


@pytest.mark.parametrize("name", ["recent", "newer"])
def test_a_rolling_export_does_not_eat_the_day_that_it_starts_in(site, name):
    deliver(site, recent=hourly(1, 2))
    (site.folder / "events/recent.jsonl").unlink()
    assert deliver(site, **{name: hourly(1, 3)[2:]}) == {1: 6, 2: 6, 3: 6}


def later(site, **files):
    site.now += timedelta(minutes=1)
    return deliver(site, **files)


@pytest.mark.parametrize("name", ["export", "restored"])
@pytest.mark.parametrize(("is_original_kept", "events"), [(True, 25), (True, 71), (False, 38)])
def test_an_older_export_copied_in_with_a_newer_date_leaves_the_stored_counts(site, name, is_original_kept, events):
    late = [event(1, at="12:30:00", user_id="late")]
    deliver(site, export=late + whole(1, 3))
    if not is_original_kept:
        (site.folder / "events/export.jsonl").unlink()
        deliver(site)
    site.write(f"events/{name}.jsonl", jsonl(whole(1, 3)[:events]))
    loaded = load_source(site.project, site.project.sources[0])
    [note] = loaded.notes
    assert not loaded.changed_days
    assert note.startswith(f"events/{name}.jsonl is an older or cut copy of")
    assert later(site) == {1: 25, 2: 24, 3: 24}
    assert later(site, export=late + whole(1, 4)) == {1: 25, 2: 24, 3: 24, 4: 24}


@pytest.mark.parametrize("name", ["export", "export (1)"])
@pytest.mark.parametrize("order", ["newest first", "shuffled", "bare dates"])
def test_a_copy_cut_at_a_line_end_leaves_the_stored_counts_in_any_order_of_rows(site, name, order):
    rows = whole(1, 3)
    if order == "bare dates":
        rows = [row | {"event_timestamp": row["event_timestamp"][:10]} for row in rows]
    else:
        rows = rows[::-1] if order == "newest first" else random.Random(1).sample(rows, len(rows))
    deliver(site, export=rows)
    for lines in (60, 30, 2):
        assert later(site, **{name: rows[:lines]}) == {1: 24, 2: 24, 3: 24}


def test_a_long_header_does_not_make_a_file_of_late_events_a_copy(site):
    header = f"Events\n\n{'x' * 2000},event_timestamp,event_type\n"
    for name, hours in (("all", range(10, 20)), ("late", (12, 13))):
        site.write(f"events/{name}.csv", header + "".join(f",2026-06-01 {hour}:00,{name}\n" for hour in hours))
    assert deliver(site) == {1: 12}


def test_a_newer_export_that_is_still_being_copied_takes_nothing_away(site):
    deliver(site, export=whole(1, 2))
    newer = [event(1, at="12:30:00", user_id="late"), *whole(1, 3)]
    assert later(site, export=newer[:30]) == {1: 25, 2: 24}
    assert later(site, export=newer) == {1: 25, 2: 24, 3: 24}


def test_an_edit_that_only_removes_events_replaces_them(site):
    deliver(site, export=whole(1, 2))
    assert later(site, export=[row for row in whole(1, 2) if row["user_id"] != "u9"]) == {1: 23, 2: 23}


@pytest.mark.parametrize("arrival", ["together", "in order", "in reverse", "the first is gone", "the second is gone"])
def test_exports_that_overlap_in_the_middle_of_a_day_count_once(site, arrival):
    files = [("morning", whole(1, 2)[: 24 + 15]), ("evening", whole(2, 3)[12:])]
    if arrival != "together":
        name, rows = files.pop(arrival in ("in reverse", "the second is gone"))
        deliver(site, **{name: rows})
        if "gone" in arrival:
            (site.folder / f"events/{name}.jsonl").unlink()
    assert later(site, **dict(files)) == {1: 24, 2: 24, 3: 24}
    assert set(stored_events(site, "usage_date, user_id").values()) == {1}


def test_a_cut_copy_does_not_hide_an_overlap_with_what_it_held_before(site):
    day = whole(1, 1)
    deliver(site, morning=day[:15])
    later(site, morning=day[:5])
    assert later(site, evening=day[12:]) == {1: 24}


def test_events_that_gave_way_count_again_when_the_other_file_drops_them(site):
    day = whole(1, 1)
    assert deliver(site, morning=day[:15], evening=day[12:], noon=day[5:8]) == {1: 24}
    assert later(site, evening=day[15:]) == {1: 24}


@pytest.mark.parametrize("overlap", [0, 1, 5])
def test_an_export_of_the_last_hours_under_one_name_loses_and_repeats_nothing(site, overlap):
    rows = whole(1, 3)
    for end in range(9, 73, 9):
        later(site, latest=rows[max(end - 9 - overlap, 0) : end])
    assert later(site) == {1: 24, 2: 24, 3: 24}


def test_other_events_at_the_same_hours_add_up(site):
    def each_second(seconds):
        return [event(1, at=str(timedelta(hours=10, seconds=second))) for second in seconds]

    others = [row | {"app": "api"} for row in whole(2, 2)[12:]]
    files = {"busy": each_second(range(2000)), "late": each_second([700, 900]), "web": whole(2, 2)[:15], "api": others}
    files["next part"] = each_second([1999, 1999, 2000, 3000])
    assert deliver(site, **files) == {1: 2006, 2: 27}


@pytest.mark.parametrize("is_overwritten_first", [True, False])
def test_what_an_earlier_release_stored_is_protected_too(site, is_overwritten_first):
    deliver(site, export=whole(1, 2))
    with site.project.warehouse() as warehouse:
        connection = warehouse.connection
        [(memo,)] = connection.execute("select memo from ops.source_memos").fetchall()
        files = {name: seen | {"stamp": "0:0:0:b405cb8c"} for name, seen in json.loads(memo)["files"].items()}
        connection.execute("update ops.source_memos set memo = ?", [json.dumps({"files": files})])
    if not is_overwritten_first:
        assert not load_source(site.project, site.project.sources[0]).changed_days
    assert later(site, export=whole(1, 2)[:30]) == {1: 24, 2: 24}
    assert later(site, export=whole(1, 3)[6:]) == {1: 24, 2: 24, 3: 24}


def test_a_renamed_copy_of_what_format_1_stored_counts_once(site):
    rows = whole(1, 2)[:25]
    deliver(site, a=rows)
    # As that release wrote them. A day of one moment is told in another way.
    hashes = {
        1: "24:aa8d0d91bd6ee8a2d:1915262c37ff798a:cce514ed8757780c",
        2: "1:ddc9981efe5d9e92:8df94c36c2d0305ddc9981efe5d9e92:8df94c36c2d0305ddc9981efe5d9e92",
    }
    with site.project.warehouse() as warehouse:
        for day, content in hashes.items():
            warehouse.query(f"update ops.load_ledger set content_hash = '{content}' where usage_date = '{june(day)}'")
        warehouse.query("delete from ops.source_memos")
    (site.folder / "events/a.jsonl").rename(site.folder / "events/b.jsonl")
    assert later(site) == {1: 24, 2: 1}


@pytest.mark.parametrize("seed", range(5))
def test_any_sequence_of_exports_of_one_stream_counts_each_event_once(site, seed):
    """Each export replaces the one before, under its name or another, and may be older or overlap it."""
    chance, stream, reach = random.Random(seed), whole(1, 5), 0
    for _ in range(7):
        end = min(chance.randint(max(reach - 20, 1), reach + 25), len(stream))
        start = chance.randrange(min(reach + 1, end)) if end > reach else 0
        for file in site.folder.glob("events/*"):
            file.unlink()
        reach = max(reach, end)
        assert sum(later(site, **{chance.choice("ab"): stream[start:end]}).values()) == reach
    assert set(stored_events(site, "usage_date, user_id").values()) == {1}


def test_a_newer_export_in_order_of_users_that_is_cut_leaves_the_stored_days(site):
    def by_user(rows):
        return sorted(rows, key=lambda row: (row["user_id"], row["event_timestamp"]))

    site.configure(SETTINGS)
    stored, newer = deliver(site, export=by_user(whole(1, 3))), by_user(whole(1, 4))
    assert stored.items() <= later(site, export=newer[: len(newer) // 2]).items()
    assert list(later(site, export=newer).values()) == [24] * 4
