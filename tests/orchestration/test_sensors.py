"""What the sensors start, and in which order. Tests that change the project come last."""

from dataclasses import replace
from datetime import timedelta
from unittest.mock import Mock

import dagster as dg
import pytest

from billing_assets.core.days import DAY, Window, utc_now
from billing_assets.core.tracks import Track
from billing_assets.orchestration import automation, lost_runs
from billing_assets.orchestration.jobs import TRACK_TAG
from billing_assets.orchestration.resources import resource_for
from billing_assets.warehouse.duckdb.published import INDEX, published_folder
from tests.harness import InProcessDbt, Site
from tests.orchestration.daemon_steps import daemon_steps
from tests.samples import focus_csv, slack_webhook

pytestmark = pytest.mark.slow

DAYS = Window.ending(utc_now().date() - DAY, 9)
SETTINGS = f"""
start_date = {DAYS.start}
[[rules]]
name = "everything"
set = {{ env = "prod", app = "web" }}
[sources.focus]
path = "exports/*.csv"
[alerts.summary]
enabled = false
"""


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("sensors"), utc_now()).configure(SETTINGS)
    site.write("exports/a.csv", focus_csv(dict.fromkeys(DAYS, 10)))
    with (
        slack_webhook() as (url, site.messages),
        daemon_steps(site) as site.daemon,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr("billing_assets.orchestration.dbt_assets.Dbt", InProcessDbt)
        site.environ["SLACK_WEBHOOK_URL"] = url
        site.first_runs = site.daemon.settle()
        yield site


def test_a_new_project_ingests_at_once_and_sends_nothing_false(new):
    assert (new.first_runs, new.messages) == (["ingest", "build", "check", "send_alerts"], [])
    assert new.total("billing_marts.daily_cost_by_vendor") == 90


def test_a_job_of_the_users_own_sets_off_nothing(new):
    @dg.op
    def theirs():
        raise dg.Failure("their own business")

    mine = dg.GraphDefinition("mine", node_defs=[theirs]).to_job()
    assert not mine.execute_in_process(instance=new.daemon.instance, raise_on_error=False).success
    assert new.daemon.tick() == []


def test_a_tick_reads_the_settings_the_clock_and_the_plan_once(new, monkeypatch):
    clock, read_plan = Mock(return_value=new.now), Mock(wraps=automation.read_plan)
    load = Mock(return_value=replace(new.project, clock=clock))
    resources = {"billing": resource_for(load)}
    load.reset_mock()
    monkeypatch.setattr(automation, "read_plan", read_plan)
    repository = new.daemon.definitions.get_repository_def()
    with dg.build_sensor_context(new.daemon.instance, repository_def=repository, resources=resources) as context:
        [request] = repository.get_sensor_def("rebuild_stale_days").evaluate_tick(context).run_requests
    assert (request.job_name, load.call_count, clock.call_count, read_plan.call_count) == ("check", 1, 1, 1)


def test_a_new_source_is_not_checked_until_its_first_ingest_ends_however_slow(new, monkeypatch):
    monkeypatch.setattr(automation, "_WAIT_FOR_INGESTS", -DAY)
    new.write("more/a.csv", focus_csv(dict.fromkeys(DAYS, 1), "Acme"))
    new.configure(f"{SETTINGS}[sources.more]\ntype = 'focus'\npath = 'more/*.csv'\n")
    [(name, ingest)] = new.daemon.tick()
    slow = new.daemon.instance.add_run(dg.DagsterRun(name, status=dg.DagsterRunStatus.STARTED))
    assert "check" not in new.daemon.settle()
    new.daemon.instance.delete_run(slow.run_id)
    new.daemon.execute(name, ingest)
    assert (new.daemon.settle(), new.messages) == (["build", "check", "send_alerts"], [])


def test_a_new_type_of_source_is_not_called_missing_while_it_waits_for_a_reload(new):
    settings, now = new.file.read_text(), new.now
    new.configure(f"{settings}[sources.azure]\npath = 'azure'\n")
    assert new.daemon.tick() == []
    new.now += timedelta(hours=2)
    assert new.daemon.tick()
    new.now = now
    new.configure(settings).daemon.settle()


def test_a_build_that_was_killed_is_tried_once_more(new):
    new.configure(new.file.read_text().replace('app = "web"', 'app = "api"'))
    asked = []
    for _ in range(3):
        asked += [name for name, _ in new.daemon.tick() if name != "send_alerts"]
        new.daemon.instance.add_run(dg.DagsterRun("build", status=dg.DagsterRunStatus.FAILURE))
    assert asked == ["build", "build", "check"]
    new.daemon.tick()
    new.configure(new.file.read_text().replace('app = "api"', 'app = "web"')).daemon.settle()


def test_runs_whose_process_vanished_do_not_fill_the_queue_for_good(new, monkeypatch):
    instance, status = new.daemon.instance, dg.DagsterRunStatus
    kinds = [("ingest", status.STARTING), ("ingest", status.STARTED), ("mine", status.STARTED)]
    runs = [instance.add_run(dg.DagsterRun(name, status=state)) for name, state in kinds]
    for hours, failed in ((0, 0), (1, 1), (7, 2)):
        monkeypatch.setattr(lost_runs, "utc_now", Mock(return_value=utc_now() + timedelta(hours=hours)))
        new.daemon.tick()
        assert [instance.get_run_by_id(run.run_id).is_failure for run in runs] == [n < failed for n in range(3)]
    for run in runs:
        instance.delete_run(run.run_id)


def test_a_damaged_published_copy_is_repaired_without_an_alert(new, monkeypatch):
    monkeypatch.setattr(automation, "_RETRY_AFTER", timedelta(0))
    (published_folder(new.project.settings) / INDEX).write_text("")
    new.configure(f"{new.file.read_text()}[alerts]\nmin_daily_usd = 2\n")
    assert (new.daemon.settle(), new.messages) == (["send_alerts", "check", "send_alerts"], [])


def test_the_weekly_summary_follows_a_check_of_costs_once_and_never_one_of_query_jobs(new):
    new.configure(new.file.read_text().replace("enabled = false", "enabled = true"))
    for track, count in ((Track.QUERIES, 0), (Track.COSTS, 1), (Track.COSTS, 1)):
        new.daemon.instance.add_run(
            dg.DagsterRun("check", status=dg.DagsterRunStatus.SUCCESS, tags={TRACK_TAG: track.value})
        )
        [request] = [request for name, request in new.daemon.tick() if name == "send_alerts"]
        new.daemon.execute("send_alerts", request)
        assert ["Weekly summary" in message for message in new.messages] == [True] * count


def test_a_daemon_that_was_down_for_days_ingests_before_it_checks(new):
    new.now += 5 * DAY
    assert [name for name, _ in new.daemon.tick()] == ["ingest"]
