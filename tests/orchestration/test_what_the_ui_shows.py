"""Checks, raw partitions and runs as Dagster has them. One project serves all, and each test leaves it in order."""

from unittest import mock

import dagster as dg
import pytest

from billing_assets.alerts.outbox import Alert, raise_alerts
from billing_assets.checks.runner import all_checks
from billing_assets.core.days import DAY, Window, utc_now
from billing_assets.core.errors import BuildError
from billing_assets.core.money import dollars
from billing_assets.orchestration.asset_checks import check_key
from billing_assets.orchestration.partitions import asset_key, range_tags
from billing_assets.pipeline.planner.plan import Step, read_plan
from tests.harness import InProcessDbt, Site
from tests.orchestration.daemon_steps import daemon_steps
from tests.samples import focus_csv, slack_webhook
from tests.unpublished import publishing_put_off

pytestmark = pytest.mark.slow

TODAY = utc_now().date()
DELIVERED = Window.ending(TODAY - DAY, 11)
OLD = Window.ending(DELIVERED.start + 2 * DAY, 3)
NEVER_DELIVERED = Window.ending(DELIVERED.start - DAY, 2)
FOCUS, FEES = asset_key("billing_raw.focus_cost_and_usage_raw"), asset_key("billing_raw.fixed_fees_days_raw")
SETTINGS = f"""
start_date = {NEVER_DELIVERED.start}
alerts.summary.enabled = false
sources.focus.path = "exports/*.csv"
fixed_fees = [{{ vendor = "figma", monthly_usd = 93, from = {NEVER_DELIVERED.start} }}]
[[rules]]
name = "fees"
match = {{ vendor = "figma" }}
set = {{ env = "prod", app = "web" }}
[[rules]]
name = "new"
match = {{ resource_id = "i-1" }}
set = {{ env = "prod", app = "web" }}
"""
OLD_RULE = '[[rules]]\nname = "old"\nset = { env = "prod", app = "web" }\n'


def deliver(site, yesterday=10):
    recent = focus_csv(dict.fromkeys(Window(OLD.end, TODAY), 10) | {DELIVERED.last: yesterday})
    site.write("exports/a.csv", focus_csv(dict.fromkeys(OLD, 10), resource="old") + recent.partition("\n")[2])


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("ui"), utc_now()).configure(SETTINGS + OLD_RULE)
    deliver(site)
    site.load()  # a build through Dagster stores two events for each asset and day, which is slow
    with (
        publishing_put_off(site.folder),
        slack_webhook() as (url, site.messages),
        daemon_steps(site, has_home=True) as site.daemon,
        mock.patch("billing_assets.orchestration.dbt_assets.Dbt", InProcessDbt),
    ):
        site.environ["SLACK_WEBHOOK_URL"] = url
        site.daemon.scheduled_ingest()
        site.daemon.settle()
        yield site


def launch(site, job, ops=None, days=None, **selection):
    config = {"ops": {name: {"config": each} for name, each in (ops or {}).items()}}
    return site.daemon.execute(job, dg.RunRequest(run_config=config, tags=days and range_tags(days), **selection))


def backfill(site, days, key=FOCUS):
    return launch(site, "ingest", days=days, asset_selection=[key])


def statuses(site, days):
    partitions = site.daemon.definitions.resolve_asset_graph().get(FOCUS).partitions_def
    found = site.daemon.instance.get_status_by_partition(FOCUS, list(map(str, days)), partitions)
    return {status.value if status else "MISSING" for status in found.values()}


def key_of(site, name):
    return next(check_key(check) for check in all_checks(site.project) if check.name == name)


def verdict(site, name):
    found = site.daemon.instance.get_latest_asset_check_evaluation_record(key_of(site, name)).evaluation
    return found.passed, found.metadata["failing_days"].value


def test_a_backfill_leaves_missing_the_days_that_the_vendor_does_not_have(ui):
    assert backfill(ui, Window(NEVER_DELIVERED.start, OLD.end)).success
    assert (statuses(ui, NEVER_DELIVERED), statuses(ui, DELIVERED)) == ({"MISSING"}, {"MATERIALIZED"})


def test_a_missing_day_does_not_stop_the_build_in_the_same_run(ui):
    mart = asset_key("billing_marts.daily_cost_by_vendor")
    upstream = dg.AssetSelection.assets(mart).upstream().resolve(ui.daemon.definitions.resolve_asset_graph())
    job = ui.daemon.definitions.resolve_implicit_global_asset_job_def()
    selected = set(upstream) & job.asset_layer.executable_asset_keys
    with mock.patch("billing_assets.orchestration.dbt_assets.build", side_effect=KeyError) as build:
        job.get_subset(asset_selection=selected, asset_check_selection=set()).execute_in_process(
            instance=ui.daemon.instance, tags=range_tags(NEVER_DELIVERED), raise_on_error=False
        )
    assert build.call_count == 1


def test_a_failed_backfill_turns_green_once_a_scheduled_run_reads_its_days(ui):
    ui.write("exports/bad.csv", "not,billing\n1,2\n")
    assert not backfill(ui, OLD).success
    assert statuses(ui, OLD) == {"FAILED"}
    (ui.folder / "exports/bad.csv").unlink()
    ui.daemon.scheduled_ingest()
    assert statuses(ui, OLD) == {"MATERIALIZED"}


def test_an_estimated_source_shows_its_dollars_once_built_and_when_read_again(ui):
    day = dg.AssetRecordsFilter(FEES, [str(OLD.last)])
    cost = ui.total(where=f"vendor = 'figma' and usage_date = date '{OLD.last}'")
    launch(ui, "build", days=Window.ending(OLD.last, 1))
    [built] = ui.daemon.instance.fetch_observations(day, limit=1).records
    backfill(ui, OLD, FEES)
    [read] = ui.daemon.instance.fetch_materializations(day, limit=1).records
    assert cost >= 3
    for metadata in (built.asset_observation.metadata, read.asset_materialization.metadata):
        assert (metadata["total"].value, metadata["cost_basis"].value) == (dollars(cost), "estimated")


def test_a_send_shows_each_title_with_its_channel_and_outcome(ui, monkeypatch):
    def log_of_send():
        entries = ui.daemon.instance.all_logs(launch(ui, "send_alerts").run_id)
        return [entry.user_message for entry in entries if not entry.is_dagster_event]

    ui.daemon.settle()
    with ui.project.warehouse() as warehouse:
        raise_alerts(warehouse, [Alert("test", "Cost is up")], ui.now)
    with monkeypatch.context() as patch:
        patch.setattr("billing_assets.alerts.slack.in_time", mock.Mock(side_effect=KeyError))
        [line] = log_of_send()
        assert line.startswith("Not sent to slack (Slack could not be reached") and line.endswith("): Cost is up")
    assert log_of_send() == ["Sent to slack: Cost is up"]
    assert log_of_send() == ["Nothing is waiting to be sent."]


@pytest.mark.parametrize(
    ("job", "op", "config", "cause"),
    [
        ("ingest", "ingest_focus", {"first_day": str(OLD.last), "last_day": str(OLD.start)}, "is after last_day"),
        ("ingest", "ingest_focus", {"sources": ["fcous"]}, "is named `fcous`. There are: focus."),
        ("ingest", "ingest_focus", {"ordinary": True, "first_day": str(TODAY)}, "chooses its own days"),
        ("build", "build_models", {"first_day": "2020-01-01", "last_day": "2020-01-02"}, "has no day between"),
        ("build", "build_models", {"first_day": str(TODAY)}, "last_day is missing"),
        ("check", "run_checks", {"first_day": "1/2/2026", "last_day": str(TODAY)}, "first_day is `1/2/2026`"),
    ],
)
def test_bad_run_config_fails_clearly_and_alerts_nobody(ui, job, op, config, cause):
    ui.daemon.settle()
    before = ui.alerts()
    selection = {"asset_selection": [FOCUS]} if job == "ingest" else {}
    result = launch(ui, job, {op: config}, None if job == "check" else Window.ending(TODAY, 1), **selection)
    assert cause in result.failure_data_for_node(op).user_failure_data.description
    assert (ui.daemon.settle(), ui.alerts()) == ([], before)


@pytest.mark.parametrize("job", ["build", "check"])
def test_the_sensor_redoes_a_terminated_run(ui, job):
    ui.daemon.settle()
    if job == "build":
        with ui.project.warehouse() as warehouse:
            plan = read_plan(warehouse, ui.project)
            plan.record(warehouse, plan.started(Step(Window.ending(TODAY, 1))), ui.now)
    ui.daemon.instance.add_run(dg.DagsterRun(job, status=dg.DagsterRunStatus.CANCELED))
    assert ui.daemon.settle()[0] == job


def test_reconciliation_does_not_pass_after_a_failed_build_and_raises_no_alert_of_its_own(ui):
    deliver(ui, yesterday=11)
    ui.daemon.scheduled_ingest()
    with mock.patch("billing_assets.orchestration.dbt_assets.build", side_effect=BuildError("a model broke")):
        ui.daemon.settle()
    assert verdict(ui, "reconciliation") == (False, str(DELIVERED.last))
    assert not [alert for alert in ui.alerts() if alert["alert_key"].startswith("reconciliation")]
    ui.daemon.scheduled_ingest()
    ui.daemon.settle()
    assert verdict(ui, "reconciliation") == (True, "none")


def test_days_that_fail_coverage_stay_failed_until_they_pass(ui):
    ui.configure(SETTINGS).build()
    ui.daemon.settle()
    assert verdict(ui, "attribution_coverage") == (False, str(OLD))

    ui.daemon.scheduled_ingest()
    assert "check" in ui.daemon.settle()
    assert verdict(ui, "attribution_coverage") == (False, str(OLD))

    executed = launch(ui, "check", asset_selection=[], asset_check_keys=[key_of(ui, "attribution_coverage")])
    [evaluation] = executed.get_asset_check_evaluations()
    assert (evaluation.passed, evaluation.metadata["failing_days"].value) == (False, str(OLD))
    assert evaluation.metadata["days_checked"].value == str(Window.ending(TODAY, 7))

    ui.configure(SETTINGS + OLD_RULE).build()
    ui.daemon.settle()
    assert verdict(ui, "attribution_coverage") == (True, "none")
