"""Days without events that no file spans. 1 June is a Monday."""

import pytest

from tests.analysis.attribution.scenario import june, known_days
from tests.vendors.event_files import SETTINGS
from tests.vendors.test_event_streams import API, WEB, alerts, missing, run, through, write


@pytest.fixture
def site(site):
    return site.configure(SETTINGS)


def workdays(last):
    return [day for day in through(last) if june(day).weekday() < 5]


def unknown(site, last):
    return [day for day in through(last) if june(day) not in known_days(site)]


@pytest.mark.parametrize("pattern", [WEB, "web/{uuid}", "latest"])
def test_a_holiday_with_an_empty_file_raises_no_alert_and_is_final_once_events_go_on(site, pattern):
    for day in through(4):
        write(site, pattern, [day], hours=() if day == 4 else range(3, 24, 4))
        unsettled = run(site, day + 1, 20)
    assert (unsettled, alerts(site)) == ({4: "unfinished"}, [])
    write(site, pattern, [5])
    assert (run(site, 6), unknown(site, 5)) == ({}, [])


def test_empty_files_that_were_copied_in_together_go_by_their_names_and_a_lost_file_stays_unknown(site):
    write(site, WEB, workdays(24), written=25)
    write(site, WEB, [6, 7, 13, 14, 21], hours=(), written=25)
    run(site, 25)
    assert unknown(site, 24) == [20]


def test_a_job_that_writes_only_empty_files_from_some_day_on_alerts(site):
    write(site, WEB, through(9))
    for day in through(14, 10):
        write(site, WEB, [day], hours=())
        run(site, day + 1, 20)
        assert len(alerts(site)) == (day > 11)
    assert unknown(site, 14) == [12, 13, 14]
    write(site, WEB, [15, 16])
    run(site, 17)
    assert unknown(site, 16) == [12, 13, 14]
    write(site, "all", [9, 15], written=17)
    run(site, 18)
    assert unknown(site, 16) == []


def test_one_of_several_jobs_that_writes_only_empty_files_has_stopped(site):
    write(site, WEB, through(20))
    write(site, API, through(10))
    write(site, API, through(20, 11), hours=())
    assert run(site, 21) == missing(12, 20)


def test_a_small_exports_empty_files_do_not_hide_that_the_large_one_has_stopped(site):
    write(site, WEB, through(10))
    write(site, API, [2, 9, 15], hours=[5])
    write(site, API, set(through(14)) - {2, 9}, hours=())
    run(site, 16)
    assert unknown(site, 14) == [11, 12, 13, 14]


def test_a_growing_file_raises_no_alert_for_a_usual_weekend_but_does_for_the_monday(site):
    write(site, "all", workdays(19))
    run(site, 20)
    assert (run(site, 22, 20), alerts(site)) == ({20: "unfinished", 21: "unfinished"}, [])
    write(site, "all", workdays(19), written=30)
    run(site, 30)
    assert (unknown(site, 29), len(alerts(site))) == (list(through(29, 22)), 1)
