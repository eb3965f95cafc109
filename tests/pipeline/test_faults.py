"""The real `billing run`, killed or starved part way. The next ordinary run must equal a clean one."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from billing_assets.core.days import DAY, Window, utc_now
from tests.harness import Site
from tests.samples import dump_derived, focus_csv, slack_webhook

pytestmark = pytest.mark.slow

DAYS = Window.ending(utc_now().date() - DAY, 24)
SETTINGS = f"start_date = {DAYS.start}\nalerts.summary.enabled = false\n[sources.focus]\npath = 'exports/*.csv'\n"
QUIET = dict.fromkeys(DAYS, 10)
SPIKE = QUIET | {DAYS.start: 9, DAYS.last - DAY: 100, DAYS.last: 100}


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """A built warehouse with a restatement and a spike waiting to be loaded, and what a clean run makes of it."""
    root = tmp_path_factory.mktemp("faults")
    site = Site(root / "site", utc_now()).configure(SETTINGS)
    site.write("exports/a.csv", focus_csv(QUIET))
    assert site.cli("run").returncode == 0
    site.now = utc_now()
    site.write("exports/a.csv", focus_csv(SPIKE))
    shutil.copytree(site.folder, root / "before")
    assert site.run() == {}
    assert site.total("billing_marts.daily_cost_by_vendor") == sum(SPIKE.values())
    return site, root / "before", dump_derived(site)


@pytest.fixture
def waiting(scenario):
    site, before, clean = scenario
    shutil.rmtree(site.folder)
    shutil.copytree(before, site.folder)
    with slack_webhook() as (url, messages):
        site.environ = {"SLACK_WEBHOOK_URL": url}
        yield site, clean, messages


def start(site, fault):
    return subprocess.Popen(
        [sys.executable, "-m", "tests.pipeline.faulty_run", fault],
        cwd=site.folder,
        env=os.environ | site.environ,
        stderr=subprocess.PIPE,
        text=True,
    )


def spikes(messages):
    return [message for message in messages if "$100.00" in message]


def assert_recovers(site, clean, messages):
    site.now = utc_now()
    assert site.run() == {}
    assert dump_derived(site) == clean
    assert spikes(messages)
    with site.project.reader() as reader:
        vendors = reader.table("billing_marts.daily_cost_by_vendor")
        assert reader.query(f"select sum(cost_usd) as total from {vendors}") == [{"total": sum(SPIKE.values())}]


@pytest.mark.parametrize("fault", ["mid_append", "before_ledger", "mid_dbt", "before_checks", "after_sending"])
def test_a_killed_run_loses_nothing(waiting, fault):
    site, clean, messages = waiting
    run = start(site, fault)
    _, errors = run.communicate(timeout=300)
    assert run.returncode == -signal.SIGKILL, errors
    orphans = [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(site.folder)]
    _, alive = psutil.wait_procs(orphans, timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert bool(spikes(messages)) == (fault == "after_sending")
    assert_recovers(site, clean, messages)


@pytest.mark.parametrize(
    ("fault", "has_home"), [("interrupted_mid_query", False), ("terminated", False), ("terminated", True)]
)
def test_a_run_that_is_told_to_stop_cleans_up_and_alerts_nobody(waiting, tmp_path, fault, has_home):
    site, _, messages = waiting
    site.environ |= {"TMPDIR": str(tmp_path), "DAGSTER_HOME": str(tmp_path) if has_home else ""}
    run = start(site, fault)
    _, errors = run.communicate(timeout=300)
    assert run.returncode == 130, errors
    assert (messages, list(tmp_path.glob("billing-assets-scratch-*"))) == ([], [])


def test_a_full_disk_fails_clearly_and_loses_nothing(waiting):
    site, clean, messages = waiting
    run = start(site, "full_disk")
    _, errors = run.communicate(timeout=300)
    assert run.returncode == 1
    assert "File too large" in errors
    assert "Traceback" not in errors
    [message] = messages
    assert "The cost warehouse cannot be used" in message
    assert_recovers(site, clean, messages)


def test_two_runs_at_once_give_one_result_and_one_message(waiting):
    site, clean, messages = waiting
    for run in [start(site, "none"), start(site, "none")]:
        _, errors = run.communicate(timeout=300)
        assert run.returncode == 0, errors
    assert dump_derived(site) == clean
    assert len(spikes(messages)) == 1


def test_a_run_waits_for_a_process_that_is_about_to_let_go_of_the_file(site):
    site.configure(SETTINGS).query("select 1")
    hold = "import duckdb, sys, time; held = duckdb.connect(sys.argv[1]); print(flush=True); time.sleep(1)"
    with subprocess.Popen(
        [sys.executable, "-c", hold, site.project.settings.duckdb_path], stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        assert site.query("select 1 as one") == [{"one": 1}]
