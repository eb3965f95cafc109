"""The real Dagster daemon: a schedule ingests, one sensor builds and checks, another sends."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
import pytest

from billing_assets.core.days import DAY, Window, utc_now
from tests.samples import focus_csv, slack_webhook

DAYS = Window.ending(utc_now().date() - DAY, 19)
SETTINGS = f"""
start_date = {DAYS.start}
[alerts.summary]
enabled = false
[schedules]
ingest = "* * * * *"
[sources.focus]
path = "exports/*.csv"
[[rules]]
name = "everything"
set = {{ env = "prod", app = "web" }}
"""


@contextmanager
def daemon(site, webhook):
    site.environ = {"DAGSTER_HOME": str(site.folder), "SLACK_WEBHOOK_URL": webhook}
    command = [Path(sys.executable).with_name("dagster-daemon"), "run", "--workspace", "workspace.yaml"]
    with (site.folder / "daemon.log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=site.folder, env=os.environ | site.environ, stdout=log, stderr=log, start_new_session=True
        )
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def wait_for(site, condition):
    for _ in range(420):
        if condition():
            return
        time.sleep(1)
    pytest.fail((site.folder / "daemon.log").read_text()[-6000:])


@pytest.mark.slow
def test_a_spike_goes_from_a_source_through_the_sensors_to_slack(site):
    site.now = utc_now()
    site.configure(SETTINGS).write("exports/a.csv", focus_csv(dict.fromkeys(DAYS, 10)))
    assert site.cli("init").returncode == 0
    with slack_webhook() as (url, messages), daemon(site, url):
        # A one-shot run while the daemon works on the same warehouse.
        by_hand = site.cli("run", DAGSTER_HOME="")
        assert by_hand.returncode == 0, by_hand.stderr

        site.now = utc_now()
        site.write("exports/a.csv", focus_csv(dict.fromkeys(DAYS, 10) | {DAYS.last: 100}))
        wait_for(site, lambda: any("$100.00" in message for message in messages))
        logged = "select 1 from ops.notification_log where channel = 'slack' and starts_with(alert_key, 'anomaly')"
        wait_for(site, lambda: site.query(logged))
        # On a quick machine the sensor's own ingest finds the spike before the minute is up.
        with dg.DagsterInstance.from_config(str(site.folder)) as instance:
            wait_for(site, lambda: instance.get_runs(dg.RunsFilter(tags={"dagster/schedule_name": "ingest_sources"})))

    assert sum("$100.00" in message for message in messages) == 1
    assert site.total("billing_marts.daily_cost_by_vendor") == 280
    with dg.DagsterInstance.from_config(str(site.folder)) as instance:
        runs = instance.get_runs()
        starters = {(r.job_name, r.tags.get("dagster/sensor_name") or r.tags["dagster/schedule_name"]) for r in runs}
        # The sensor ingests too, unless the schedule or the run by hand got there first.
        assert starters - {("ingest", "rebuild_stale_days")} == {
            ("ingest", "ingest_sources"),
            ("build", "rebuild_stale_days"),
            ("check", "rebuild_stale_days"),
            ("send_alerts", "send_new_alerts"),
        }
        assert not [run for run in runs if run.is_failure]
        mart = dg.AssetRecordsFilter(dg.AssetKey(["billing_marts", "daily_cost_by_vendor"]), [str(DAYS.last)])
        [record] = instance.fetch_materializations(mart, limit=1).records
        assert record.asset_materialization.metadata["total"].value == "$100.00"
