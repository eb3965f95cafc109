"""The detector, fed hour by hour as the check feeds it."""

from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest

from billing_assets.alerts.incidents.announcing import announce
from billing_assets.analysis.query_costs.drivers import driver_lines
from billing_assets.analysis.query_costs.rises import LOOK_BACK_DAYS, find_rises
from billing_assets.analysis.query_costs.usage import to_history
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import stored

MONDAY = date(2026, 6, 1)
SIZE = 96_623_272_675
ALL_DAY, OFFICE = range(24), range(9, 17)
TABLES = {"dbt_joined": "p.d.countries,p.d.t", "dbt_elsewhere": "p.d.other"}
TABLES |= {"etl_stored": "p.d.list_2026_05_30", "etl_folded": "p.d.list_N"}


def every(hours, runs=1, size=SIZE):
    return dict.fromkeys(hours, runs), size


class Watcher:
    """Each query is a function from the day's number to its runs by hour and bytes per run."""

    def __init__(self, **queries):
        self.queries = {"heartbeat": lambda n: every(ALL_DAY, size=2**20), **queries}
        self.incidents, self.alerts = [], []

    def history(self, first, last, hour=24):
        rows = []
        for n in range(max(first, 0), last + 1):
            for name, query in self.queries.items():
                hours, size = query(n) or ({}, 0)
                if hours := {at: runs for at, runs in hours.items() if n < last or at < hour}:
                    runs = sum(hours.values())
                    rows.append(
                        {"usage_date": MONDAY + n * DAY, "query_id": name, "owner": name.split("_")[0], "matters": True}
                        | {
                            "summary": "select ?",
                            "project": "eu" if name.startswith("eu_") else "p",
                            "table_ids": TABLES.get(name, "p.d.t"),
                            "billed_runs": runs,
                            "bytes_billed": runs * size,
                        }
                        | {"billed_runs_by_hour": ",".join(f"{at}:{count}" for at, count in hours.items())}
                        | {"cost_usd": stored(Decimal("6.25") * runs * size / 2**40)}
                    )
        finished = Window(MONDAY, MONDAY + last * DAY)
        return replace(to_history(rows), first_read=lambda days: next(iter(days & finished), None))

    def check(self, n, hour=24, since=None):
        first = n if since is None else since
        start = MONDAY + first * DAY
        found = find_rises(self.history(first - LOOK_BACK_DAYS, n, hour), self.incidents, start, Decimal(5))
        before = [each for each in self.incidents if each.lasts_until(start)]
        current, alerts = announce(before, found, MONDAY + n * DAY)
        self.incidents = [each for each in self.incidents if each not in before] + current
        self.alerts += [(n, alert.title) for alert in alerts]
        return self

    def run(self, days, hours=(8, 24)):
        for n in days:
            for hour in hours:
                self.check(n, hour)
        return self

    @property
    def news(self):
        return [(n, title) for n, title in self.alerts if not title.startswith("Still open")]


def tile(change, hour=0, until=999):
    def query(n):
        return {at: 12 if (change, hour) <= (n, at) and n < until else 1 for at in ALL_DAY}, SIZE

    return query


@pytest.mark.parametrize("hour", [0, 9, 20])
def test_a_change_is_reported_once_within_hours_at_its_full_pace(hour):
    watcher = Watcher(tile=tile(14, hour), nightly=lambda n: every([2])).run([14], range(1, min(hour + 5, 25)))
    assert watcher.alerts == [
        (14, "BigQuery query tile by tile on p.d.t: 24 → 288 runs a day, 90 GiB each, about +$4,350 a month")
    ]
    assert len(watcher.run([14], [24]).run([15], range(1, 25)).alerts) == 1


def test_a_rise_that_lasts_stays_one_open_incident_and_its_excess_grows():
    watcher = Watcher(tile=tile(14)).run(range(14, 55))
    [incident] = watcher.incidents
    assert (incident.status, len(incident.days), round(incident.excess_usd)) == ("open", 41, 41 * 145)
    assert len(watcher.news) == 1
    assert watcher.check(54, since=0).incidents == [incident]


def test_a_fix_closes_the_incident_and_a_relapse_is_news_again():
    fixed, relapsed = tile(14, until=44), tile(49)
    watcher = Watcher(tile=lambda n: fixed(n) if n < 49 else relapsed(n)).run(range(14, 51))
    assert [(n, title.split()[0]) for n, title in watcher.news] == [
        (14, "BigQuery"),
        (45, "Resolved:"),
        (49, "BigQuery"),
    ]
    assert watcher.incidents[0].closed_on == MONDAY + 44 * DAY


def test_an_open_incident_that_doubles_is_announced_once_more():
    watcher = Watcher(tile=lambda n: every(ALL_DAY, 1 if n < 14 else 12 if n < 18 else 60)).run(range(14, 21))
    assert [(n, title.split()[0]) for n, title in watcher.alerts] == [(14, "BigQuery"), (18, "Worse:")]


def test_an_accepted_rise_is_the_new_normal_until_it_rises_again():
    watcher = Watcher(tile=lambda n: every(ALL_DAY, 1 if n < 14 else 12 if n < 20 else 60)).run([14, 15], [8])
    watcher.incidents = [watcher.incidents[0].accepted(MONDAY + 15 * DAY)]
    watcher.run(range(15, 21))
    assert [n for n, _ in watcher.alerts] == [14, 20]
    assert "288 → 1,440 runs a day" in watcher.alerts[1][1]


def test_more_bytes_for_each_run_is_named_and_office_hours_are_not_taken_for_the_whole_day():
    watcher = Watcher(report=lambda n: every(OFFICE, 2, SIZE * (10 if n >= 14 else 1))).check(14, hour=13)
    assert watcher.alerts[0][1].endswith("16 runs a day, 90 GiB → 900 GiB each, about +$2,370 a month")
    assert watcher.incidents[0].kind == "query_bytes"


def test_a_new_dear_query_alerts_and_a_new_cheap_one_does_not():
    watcher = Watcher(dear=lambda n: n >= 14 and every(ALL_DAY, 2), cheap=lambda n: n >= 14 and every([1, 2, 3]))
    [(n, title)] = watcher.run([14, 15]).alerts
    assert (n, title) == (
        14,
        "New BigQuery query dear by dear on p.d.t: 48 runs a day, 90 GiB each, about +$791 a month",
    )


def test_one_dear_run_is_not_called_a_monthly_cost_nor_announced_as_resolved():
    watcher = Watcher(once=lambda n: n == 14 and every([3], size=2**41)).run(range(14, 18))
    [(_, title)] = watcher.alerts
    assert title.endswith("1 run, 2.0 TiB each, $12.50; about +$375 a month if that becomes daily")
    assert watcher.incidents[0].status == "closed"


def test_a_nightly_job_that_is_run_again_is_no_monthly_cost_until_that_repeats():
    def nightly(twice):
        return Watcher(job=lambda n: every([2, 10] if n in twice else [2], size=2**41)).run(range(14, 18), [24])

    [(_, title)] = nightly([14]).alerts
    assert title.endswith("1 → 2 runs, 2.0 TiB each, $25.00; about +$375 a month if that becomes daily")
    assert [each.monthly_impact_usd for each in nightly(range(14, 18)).incidents] == [375]


def test_a_busy_owners_new_query_is_seen_at_once_on_a_quiet_day():
    queries = {
        "dbt_busy": lambda n: every(OFFICE, 40 if n % 7 < 5 else 4),
        "dbt_joined": lambda n: n >= 19 and every(ALL_DAY, 9),
    }
    [(_, title)] = Watcher(**queries).run([19], [4]).alerts
    assert title.startswith("New BigQuery query dbt_joined")


def test_a_query_on_other_tables_is_new_though_its_owner_dropped_one():
    queries = {"dbt_old": lambda n: n < 14 and every(ALL_DAY), "dbt_elsewhere": lambda n: n >= 14 and every(ALL_DAY)}
    [(_, title)] = Watcher(**queries).run([14, 15]).alerts
    assert title.startswith("New BigQuery query dbt_elsewhere")


@pytest.mark.parametrize(
    "queries",
    [
        {"weekdays": lambda n: n % 7 < 5 and every(OFFICE, 10)},
        {"weekly": lambda n: n % 7 == 1 and every([3], size=2**43)},
        {"monthly": lambda n: (MONDAY + n * DAY).day == 2 and every([3], size=2**43)},
        {"pennies": lambda n: every(ALL_DAY, 1 if n < 14 else 50, size=2**25)},
        {"wobbly": lambda n: every(ALL_DAY, 10 + n % 4)},
        {"dbt_old": lambda n: n < 14 and every(ALL_DAY, 3), "dbt_edited": lambda n: n >= 14 and every(ALL_DAY, 3)},
        {"dbt_alone": lambda n: n < 14 and every(ALL_DAY, 3), "dbt_joined": lambda n: n >= 14 and every(ALL_DAY, 3)},
        {"etl_stored": lambda n: n < 14 and every(ALL_DAY, 3), "etl_folded": lambda n: n >= 14 and every(ALL_DAY, 3)},
        {"billing-assets": tile(14)},
    ],
    ids=lambda queries: next(iter(queries)),
)
def test_what_is_normal_raises_no_alert(queries):
    assert Watcher(**queries).run(range(45), [24]).alerts == []


def test_a_weekend_does_not_resolve_a_working_day_query():
    watcher = Watcher(report=lambda n: n % 7 < 5 and every(OFFICE, 2 if n < 14 else 20)).run(range(14, 30))
    assert len(watcher.news) == 1


def test_days_without_any_job_are_not_a_baseline_of_zero():
    watcher = Watcher(heartbeat=lambda n: None, tile=lambda n: not 4 < n < 30 and every(ALL_DAY))
    assert watcher.run([30, 31]).alerts == []


def test_the_drivers_of_a_rise_are_the_queries_that_moved():
    history = Watcher(tile=tile(14), nightly=lambda n: every([2])).history(0, 14)
    assert driver_lines(history, MONDAY + 14 * DAY, is_unfinished=False) == [
        "Query tile by tile on p.d.t added $145.00 at list price: "
        "24 → 288 runs a day, 90 GiB each, about +$4,350 a month."
    ]
    assert driver_lines(history, MONDAY + 13 * DAY, is_unfinished=False) == []


@pytest.mark.parametrize(
    ("until", "missing"), [(99, range(15)), (99, range(9)), (99, range(10, 15)), (12, range(12, 14))]
)
def test_days_that_go_missing_and_come_back_change_no_incident(until, missing):
    watcher = Watcher(tile=tile(10, until=until)).check(14, since=0)
    incidents, alerts, queries = watcher.incidents, list(watcher.alerts), watcher.queries
    watcher.queries = {name: lambda n, own=own: None if n in missing else own(n) for name, own in queries.items()}
    assert watcher.check(14, since=0).incidents == incidents
    watcher.queries = queries
    assert (watcher.check(14, since=0).incidents, watcher.alerts) == (incidents, alerts)


def test_a_rise_is_not_resolved_by_days_that_its_source_has_not_delivered():
    watcher = Watcher(tile=tile(8)).check(9, since=0)
    watcher.queries["tile"] = lambda n: tile(8)(n) if n <= 9 else None
    history = watcher.history(0, 12)
    for partial, status in (((), "closed"), (history.days[10:], "open")):
        [rise] = find_rises(replace(history, partial=partial), watcher.incidents, MONDAY + 12 * DAY, Decimal(5))
        assert rise.status == status


@pytest.mark.parametrize("resumes", [22, 99])
def test_a_rise_whose_project_goes_silent_ends_with_no_saving_and_no_more_reminders(resumes):
    def cut_off(n):
        return tile(8)(n) if n < 10 else every(range(3), 12) if n == 10 else n >= resumes and every(ALL_DAY)

    watcher = Watcher(eu_tile=cut_off).run(range(8, 16))
    assert [each.status for each in watcher.incidents] == ["open"]
    [rise] = watcher.run(range(16, 45)).incidents
    assert (rise.closed_on, rise.monthly_impact_usd) == (MONDAY + 17 * DAY, None)
    assert [n for n, _ in watcher.alerts] == [8, 15]
    assert watcher.check(44, since=0).incidents == [rise]


def test_a_query_that_stops_in_a_project_that_goes_on_is_resolved():
    watcher = Watcher(eu_tile=lambda n: n < 10 and tile(8)(n), eu_job=lambda n: n % 3 == 0 and every([2], size=1))
    assert [(n, title.split()[0]) for n, title in watcher.run(range(8, 20)).alerts][1:] == [(12, "Resolved:")]


def test_a_weekly_job_alone_in_its_project_is_no_lasting_rise():
    watcher = Watcher(eu_job=lambda n: n >= 7 and n % 7 == 0 and every([2], size=2**43)).run(range(7, 30))
    assert [(len(each.days), each.status) for each in watcher.incidents] == [(1, "closed")]


def test_a_query_is_not_new_because_its_source_lacks_the_earlier_days():
    history = Watcher(tile=lambda n: n >= 14 and every(ALL_DAY, 12)).history(0, 15)
    for partial, rises in (((), 1), (history.days[:14], 0)):
        assert len(find_rises(replace(history, partial=partial), [], MONDAY, Decimal(5))) == rises


@pytest.mark.parametrize(("runs", "news"), [(12, 1), (60, 2)])
def test_an_accepted_rise_is_still_the_normal_when_its_days_go_missing(runs, news):
    watcher = Watcher(tile=tile(10)).check(11, since=0)
    watcher.incidents = [watcher.incidents[0].accepted(MONDAY + 11 * DAY)]
    watcher.queries = {"tile": lambda n: not 10 <= n <= 12 and every(ALL_DAY, 1 if n < 10 else runs)}
    assert len(watcher.check(14, since=0).news) == news


def test_a_rise_that_goes_on_after_its_missing_days_is_not_announced_twice():
    watcher = Watcher(tile=tile(10)).check(11, since=0)
    watcher.queries = {
        name: lambda n, own=own: None if 9 <= n <= 13 else own(n) for name, own in watcher.queries.items()
    }
    [rise] = watcher.check(15, since=0).incidents
    assert (len(rise.days), len(watcher.news)) == (6, 1)
