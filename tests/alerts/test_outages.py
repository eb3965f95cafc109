"""A failure that takes the warehouse with it is told once, without it."""

import json
import shutil
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from unittest import mock

import pytest
import typer

from billing_assets.alerts.delivery import Sent, send_unsent
from billing_assets.alerts.outbox import Alert
from billing_assets.cli.commands.run import run_pipeline
from billing_assets.core.days import utc_now
from billing_assets.core.errors import BillingError, WarehouseError
from billing_assets.orchestration import instance
from billing_assets.warehouse.duckdb.published import published_folder
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse
from tests.alerts.servers import mail_server, slack_server
from tests.orchestration.daemon_steps import daemon_steps

SETTINGS = "start_date = 2026-07-01\n[[fixed_fees]]\nvendor = 'figma'\nfrom = 2026-07-01\nmonthly_usd = 31\n"
OUTAGE = "The cost warehouse cannot be used"


@pytest.fixture
def slack(site, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
    with slack_server() as server:
        site.configure(SETTINGS).environ["SLACK_WEBHOOK_URL"] = server.webhook
        yield server


def headlines(slack):
    return [message["text"] for message in slack.messages]


@contextmanager
def damaged_database(site):
    file = site.write(".billing/billing.duckdb", "not a database" * 1000)
    yield "Cannot open"
    file.unlink()


@contextmanager
def no_state_folder(site):
    file = site.write(".billing", "")
    yield "Cannot write"
    file.unlink()


@contextmanager
def refusing_bigquery(site):
    class Refuse(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(403)
            self.end_headers()
            self.wfile.write(json.dumps({"error": {"message": "Billing has not been enabled"}}).encode())

        def log_message(self, *arguments):
            pass

    settings = site.file.read_text()
    with ThreadingHTTPServer(("127.0.0.1", 0), Refuse) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        site.configure(f"{settings}[warehouse]\nengine = 'bigquery'\nproject = 'p'\napi_endpoint = '{endpoint}'\n")
        yield "Billing has not been enabled"
        server.shutdown()
    site.configure(settings)


@pytest.mark.parametrize(
    "outage", [damaged_database, no_state_folder, pytest.param(refusing_bigquery, marks=pytest.mark.slow)]
)
def test_billing_run_sends_one_alert_however_long_the_warehouse_is_out(site, slack, outage):
    with outage(site) as cause:
        for _ in range(3):
            site.now += timedelta(hours=13)
            with pytest.raises(BillingError, match=cause):
                run_pipeline(site.project, None)
    assert headlines(slack) == [OUTAGE]
    assert cause in json.dumps(slack.messages)
    assert send_unsent(site.project) == Sent(0)
    assert site.query("select channel, status from ops.notification_log") == [{"channel": "slack", "status": "sent"}]


@pytest.mark.slow
@pytest.mark.parametrize("outage", [damaged_database, refusing_bigquery])
def test_the_daemon_sends_one_alert_however_long_the_warehouse_is_out(site, slack, outage):
    site.now = utc_now()
    with outage(site) as cause, daemon_steps(site) as daemon:
        for _ in range(3):
            daemon.settle()
            daemon.scheduled_ingest()
            site.now += timedelta(hours=1)
    assert headlines(slack) == [OUTAGE]
    assert cause in json.dumps(slack.messages)


def fail_to_send(site, **options):
    with pytest.raises(WarehouseError):
        send_unsent(site.project, [Alert(f"at {site.now}", "Something")], **options)


def test_an_outage_ends_only_when_the_warehouse_takes_a_write_and_the_next_is_told_anew(site, slack):
    site.query("select 1")
    for outages in (1, 2):
        with mock.patch.object(DuckDbWarehouse, "_insert", side_effect=WarehouseError("No space left on device")):
            fail_to_send(site)
            with pytest.raises(WarehouseError):
                send_unsent(site.project)
            fail_to_send(site)
        assert (send_unsent(site.project), headlines(slack)) == (Sent(0), [OUTAGE] * outages)
    assert len(site.alerts()) == 2


def test_whoever_could_not_be_told_of_an_outage_is_tried_again_alone(site, slack):
    with mail_server() as mail, damaged_database(site):
        to = "to = 'a@example.com, b@example.com'"
        site.configure(
            f"{SETTINGS}[alerts.email]\nhost = '127.0.0.1'\nport = {mail.port}\nfrom = 'c@example.com'\n{to}"
        )
        slack.replies, mail.busy = [(404, "no_service", {})], {"b@example.com"}
        for _ in range(3):
            fail_to_send(site)
            mail.busy = set()
    assert (headlines(slack), mail.recipients) == ([OUTAGE], [["a@example.com"], ["b@example.com"]])


def test_the_hourly_run_of_query_jobs_leaves_an_outage_to_the_full_run(site, slack):
    site.configure(f"{SETTINGS}[sources.bigquery_jobs]\npath = 'jobs/*.json'\n")
    with damaged_database(site):
        for sources, told in ((["bigquery_jobs"], []), ([], [OUTAGE])):
            with pytest.raises(BillingError):
                run_pipeline(site.project, None, sources=sources)
            assert headlines(slack) == told


def test_a_run_that_breaks_off_with_the_warehouse_in_order_alerts_through_the_outbox(site, slack, monkeypatch):
    monkeypatch.setattr("billing_assets.pipeline.build.rebuild.head_start", mock.MagicMock())
    monkeypatch.setattr(instance, "open_instance", mock.Mock(side_effect=OSError("Dagster's disk is full")))
    for _ in range(2):
        with pytest.raises(BillingError, match="Dagster's disk is full"):
            run_pipeline(site.project, site.folder)
    assert headlines(slack) == ["The pipeline's run broke off"]


@pytest.mark.slow
@pytest.mark.parametrize("has_home", [False, True])
def test_a_failure_that_the_outbox_missed_is_told_when_the_run_sends(site, slack, monkeypatch, has_home):
    monkeypatch.setattr("billing_assets.runs.stages.run_checks", lambda *arguments: [])
    monkeypatch.setattr("billing_assets.pipeline.run_log.raise_alerts", mock.Mock(side_effect=WarehouseError("busy")))
    site.configure("start_date = 2026-07-01\n[sources.focus]\npath = 'nowhere/*.csv'\n")
    with pytest.raises(typer.Exit):
        run_pipeline(site.project, site.folder if has_home else None)
    assert headlines(slack) == ["The pipeline's ingest broke off"]
    assert "nowhere" in json.dumps(slack.messages)


@pytest.mark.slow
def test_a_failed_build_that_the_outbox_missed_is_told_though_no_job_ran_it(site, slack, monkeypatch):
    monkeypatch.setattr("billing_assets.runs.one_shot.build", mock.Mock(side_effect=OSError("a model broke")))
    monkeypatch.setattr("billing_assets.runs.stages.run_checks", lambda *arguments: [])
    monkeypatch.setattr("billing_assets.pipeline.run_log.raise_alerts", mock.Mock(side_effect=WarehouseError("busy")))
    fee = "[[fixed_fees]]\nvendor = 'figma'\nfrom = 2026-07-01\nmonthly_usd = 31\n"
    with pytest.raises(typer.Exit):
        run_pipeline(site.configure(SETTINGS + fee).project, None)
    assert headlines(slack) == ["The pipeline's build broke off"]
    assert "a model broke" in json.dumps(slack.messages)


def test_a_warehouse_that_cannot_publish_is_told_of_once(site, slack):
    site.query("select 1")
    shutil.rmtree(folder := published_folder(site.project.settings))
    folder.touch()
    for _ in range(3):
        with pytest.raises(WarehouseError):
            send_unsent(site.project)
    assert headlines(slack) == [OUTAGE]
