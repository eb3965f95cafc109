"""Several streams of event files: a day waits for each that plainly should go on, and for no other."""

import random
import re
import shutil
from datetime import UTC, datetime
from uuid import UUID

import pytest

from billing_assets.checks.freshness import freshness_checks, read_freshness, read_loaded_days
from billing_assets.core.days import Window
from tests.analysis.attribution.scenario import event, jsonl, june
from tests.vendors.event_files import SETTINGS

WEB, API = "web/{date}", "api/{date}"


@pytest.fixture
def site(site):
    return site.configure(SETTINGS)


def at(site, day, hour=12):
    site.now = datetime(*june(day).timetuple()[:3], hour, tzinfo=UTC)


def write(site, pattern, days, hours=range(3, 24, 4), written=None):
    """Each file is dated the day after its last, or `written`. Days count on from 1 June."""
    files, now = {}, site.now
    for day in days:
        chance = random.Random(f"{pattern}{day}")
        word, uuid = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=8)), UUID(int=chance.getrandbits(128))
        files.setdefault(pattern.format(date=june(day), word=word, uuid=uuid), []).append(day)
    for name, own in files.items():
        at(site, written or own[-1] + 1, 1)
        rows = [event(day, at=f"{hour:02}:30:00", user_id=pattern) for day in own for hour in hours]
        site.write(f"events/{name}.jsonl", jsonl(rows))
    site.now = now


def through(last, first=1):
    return range(first, last + 1)


def run(site, day, hour=12, window=None):
    """The days that are not final, by their number."""
    at(site, day, hour)
    assert site.ingest(window) == {}
    newest = "qualify row_number() over (partition by usage_date, scope order by sequence desc) = 1"
    rows = site.query(
        "select usage_date, case when bool_or(proves_day) then 'unfinished' else 'missing' end as status "
        f"from (from ops.load_ledger {newest}) group by 1 having not bool_or(proves_day and is_final)"
    )
    return {(row["usage_date"] - june(0)).days: row["status"] for row in rows}


def missing(first, last):
    return dict.fromkeys(through(last, first), "missing")


def alerts(site):
    project = site.project
    [check] = freshness_checks(project)
    with project.warehouse() as warehouse:
        return check.evaluate(project, warehouse, project.history, read_loaded_days(warehouse)).alerts


def test_a_stream_that_stops_leaves_days_unfinished_then_missing_with_one_alert_until_it_is_closed(site):
    write(site, WEB, through(11))
    write(site, API, through(10))
    assert run(site, 12) == {11: "unfinished"}
    assert not alerts(site)
    assert run(site, 14) == {11: "unfinished"}
    assert run(site, 15) == missing(11, 11)
    [first] = alerts(site)
    write(site, WEB, through(20, 12))
    assert run(site, 21) == missing(11, 20)
    [later] = alerts(site)
    assert later.key == first.key
    name = re.search(r'add "(.*)" to closed_exports', later.lines[0])[1]
    assert name == "events/api/*"
    shutil.rmtree(site.folder / "events")
    assert run(site, 21) == missing(11, 20)
    site.configure(f"{SETTINGS}closed_exports = ['{name}']")
    assert run(site, 21) == {}
    assert not alerts(site)


@pytest.mark.parametrize(
    ("web", "api", "name"),
    [
        ("web{date:%Y%m%d}", "api{date:%Y%m%d}", "events/api*"),
        ("{date:%Y/%m/%d}/web-{uuid}", "{date:%Y/%m/%d}/api-{uuid}", "events/*/api-*"),
        ("eu/dt={date}/{word}", "us/dt={date}/{word}", "events/us/dt=*"),
    ],
)
def test_a_stopped_stream_is_named_by_its_path_even_among_files_copied_in_together(site, web, api, name):
    write(site, web, through(20), written=21)
    write(site, api, through(9), written=21)
    assert run(site, 21) == missing(10, 20)
    with site.project.warehouse() as warehouse:
        assert [gap.id for gap in read_freshness(warehouse, site.project)[0].causes] == [name]


def test_days_are_final_as_far_as_a_stream_makes_up_for_them_though_the_other_files_are_gone(site):
    write(site, "web/all", through(10))
    write(site, API, through(9))
    assert run(site, 11) == {}  # one file may be a backfill
    write(site, "web/all", [day for day in through(22) if day != 12])
    assert run(site, 23) == missing(11, 22)
    shutil.rmtree(site.folder / "events")
    write(site, API, [*through(13, 10), *through(22, 18)], written=23)
    assert run(site, 23) == missing(14, 17)
    assert run(site, 23, window=Window(june(15), june(20))) == missing(14, 17)
    write(site, API, through(17, 14), written=23)
    assert run(site, 23) == {}


def test_a_file_that_has_stopped_growing_is_missing_from_the_day_that_it_stopped_in(site):
    for name in ("web", "api"):
        write(site, name, through(9))
    run(site, 10)
    write(site, "web", through(15))
    write(site, "api", through(10))
    path = site.folder / "events/api.jsonl"
    at(site, 11)
    site.write("events/api.jsonl", "".join(path.read_text().splitlines(keepends=True)[:-3]))
    assert run(site, 16) == missing(10, 15)


def test_a_stream_that_is_hours_behind_keeps_the_day_unfinished(site):
    write(site, WEB, through(10))
    write(site, WEB, [11], hours=[0], written=11)
    write(site, API, through(9))
    write(site, API, [10], hours=range(12), written=10)
    assert run(site, 11, 20) == {10: "unfinished", 11: "unfinished"}
    write(site, API, [10], hours=range(24))
    assert run(site, 11, 21) == {11: "unfinished"}


def test_a_weekly_export_is_not_overdue_before_its_week_is_over(site):
    write(site, WEB, through(27))
    write(site, "api/week-{date:%V}", through(21))
    assert run(site, 29) == dict.fromkeys(through(27, 22), "unfinished")
    assert run(site, 32) == missing(22, 27)


def test_only_the_stream_that_stopped_is_blamed_among_those_that_merely_look_so(site):
    """Each decoy ends by day 34, and is too far from the others in time to pass for their new name."""
    write(site, "web/dt={date}/part-0", through(45))
    write(site, "web/dt={date}/part-1", through(30))
    write(site, "web/{date:%Y/%m/%d}/{uuid}", through(45))
    write(site, "web/{date:%Y/%m/%d}/{word}", through(30))
    write(site, "history", through(30))
    write(site, "again/{date}", through(30), written=40)
    write(site, "office/{date}", [day for day in through(33) if june(day).weekday() < 5])
    write(site, "refunds/{date}", [*through(9), 13, *through(30, 20)], hours=[5])
    write(site, "mobile/{date}", through(12))
    write(site, "phones/{date}", through(45, 8))
    write(site, API, through(40))
    assert run(site, 46) == missing(41, 45)


def test_days_that_an_earlier_release_made_final_stay_so_and_one_alert_tells_of_all_streams(site):
    write(site, WEB, through(20))
    write(site, API, through(10))
    write(site, "mobile/{date}", through(14))
    site.configure(f"{SETTINGS}closed_exports = ['events/api/*', 'events/mobile/*']")
    run(site, 21)
    older = '{"facts": {"arrivals": null, "is_waiting": null, "gaps": null}}'
    site.query(f"update ops.source_memos set memo = json_merge_patch(memo, '{older}')")
    site.configure(SETTINGS)
    assert run(site, 21) == {}
    write(site, WEB, [21])
    assert run(site, 22, 15) == missing(21, 21)
    assert len(alerts(site)) == 1


def test_a_small_type_of_event_that_is_retired_holds_nothing_back(site):
    for copy in range(21):
        write(site, f"web/{{date}}-{copy}", through(16))
    write(site, API, through(9))
    assert run(site, 17) == {}


def test_files_without_events_show_that_a_stream_was_only_quiet(site):
    write(site, WEB, through(18))
    write(site, API, [*through(9), *through(18, 14)])
    write(site, API, through(13, 10), hours=())
    assert run(site, 19) == {}
