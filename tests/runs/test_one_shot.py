"""`billing run` does the same whether or not Dagster has a home to record it in."""

import shutil
from datetime import timedelta

import pytest

from billing_assets.core.days import utc_now
from billing_assets.orchestration.instance import open_instance
from billing_assets.orchestration.one_shot import run_once
from billing_assets.runs.one_shot import OneShot
from tests.harness import Site

pytestmark = pytest.mark.slow


def test_a_run_without_a_home_needs_no_dagster_and_finds_fails_and_alerts_as_the_jobs_do(tmp_path):
    start = utc_now().date() - timedelta(days=3)
    plain = Site(tmp_path / "plain", utc_now()).configure(
        f"start_date = {start}\nfixed_fees = [{{ vendor = 'figma', monthly_usd = 3100, from = {start} }}]\n"
        "[sources.focus]\npath = 'guests.csv'\n"
    )
    plain.write("guests.csv", "name,seat\na,1\n")
    recorded = Site(shutil.copytree(plain.folder, tmp_path / "recorded"), plain.now)

    outcome = OneShot(plain.project).run()
    with open_instance(tmp_path) as instance:
        assert run_once(recorded.project, instance) == outcome
        assert {run.job_name for run in instance.get_runs()} == {"ingest", "build", "check", "send_alerts"}
    assert ["guests.csv" in each for each in outcome.failures] == [True]
    assert any(each.startswith("attribution_coverage: ") for each in outcome.findings)
    assert plain.total() == recorded.total() > 0
    assert plain.alerts() == recorded.alerts() != []
    steps = "select stage, source, status, first_day, last_day, error from ops.pipeline_runs order by all"
    assert plain.query(steps) == recorded.query(steps)

    again = plain.cli("run", DAGSTER_HOME="", PYTHONPROFILEIMPORTTIME="1")
    assert "billing_assets.runs.stages" in again.stderr
    assert " dagster\n" not in again.stderr
