"""The `billing` command, in its own process."""

import csv
import json
import subprocess
import sys
from decimal import Decimal
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import psutil
import pytest

from billing_assets.core.days import DAY, Window, utc_now
from billing_assets.pipeline.build.dbt_command import Dbt
from billing_assets.pipeline.build.launch import launch
from billing_assets.pipeline.build.rebuild import head_start
from tests.harness import Site
from tests.samples import focus_csv

DAYS = Window.ending(utc_now().date() - 3 * DAY, 5)
SETTINGS = f"""
start_date = {DAYS.start}
[sources.good]
type = "focus"
path = "good/*.csv"
[sources.bad]
type = "focus"
path = "bad/*.csv"
[sources.anthropic]
"""


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--config", "nowhere.toml", "run"], 2, "billing init"),
        (["run", "--source", "nope"], 2, "It has: good, bad, anthropic"),
        (["run", "--from", "4/1/25"], 2, "2026-09-01"),
        (["run", "--from", "2020-02-02", "--to", "2020-02-01"], 2, "is after"),
        (["run", "--to", "2020-02-01"], 2, "start_date"),
        (["demo", "."], 2, "holds real settings"),
        (["report", "daily"], 1, "Run `billing run` first"),
    ],
)
def test_wrong_usage_gets_a_sentence_and_its_own_exit_status(site, arguments, status, said):
    # It ends before it imports Dagster, so a cold start is the quicker one.
    result = site.configure(SETTINGS).cli(*arguments, COLUMNS="200", BILLING_TEST_SHARED="")
    assert (result.returncode, result.stdout) == (status, "")
    assert said in result.stderr
    assert "Traceback" not in result.stderr


def test_doctor_names_each_fix_and_goes_on_to_the_next_source(site):
    site.configure(SETTINGS).write("good/a.csv", focus_csv(dict.fromkeys(DAYS, 1)))
    result = site.cli("doctor", ANTHROPIC_ADMIN_API_KEY="", COLUMNS="400")
    lines = {line.split()[1]: line for line in result.stdout.splitlines()}
    assert result.returncode == 1
    assert lines["warehouse"].startswith("ok")
    assert lines["good"].startswith("ok")
    assert lines["bad"].startswith("FAILED")
    assert "ANTHROPIC_ADMIN_API_KEY" in lines["anthropic"]


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("commands"), utc_now()).configure(SETTINGS)
    site.environ = {"ANTHROPIC_ADMIN_API_KEY": ""}
    site.write("good/a.csv", focus_csv(dict.fromkeys(DAYS, "1.25"), resource="[bold]\x1b[2Jbüro-日本"))
    site.write("bad/a.csv", "Date,Amount\n2026-01-01,3\n")
    return site, site.cli("run")


@pytest.mark.slow
def test_a_bad_source_fails_the_run_by_name_and_stops_no_other(ran):
    site, result = ran
    assert result.returncode == 1
    assert "Error: bad:" in result.stderr
    assert "Traceback" not in result.stderr
    assert site.total("billing_marts.daily_cost_by_vendor") == Decimal("6.25")
    ends = site.query("select source, status from ops.pipeline_runs where stage = 'ingest' and status != 'started'")
    assert {row["source"]: row["status"] for row in ends} == {"good": "success", "bad": "failed", "anthropic": "failed"}


def dbt_processes():
    return [child for child in psutil.Process().children() if "dbt_process" in " ".join(child.cmdline())]


@pytest.mark.slow
def test_a_run_with_nothing_new_starts_no_dbt(ran):
    site, _ = ran
    results = site.folder / ".billing/dbt/last-build/run_results.json"
    before = results.stat().st_mtime_ns
    again = site.cli("run", "--source", "good", PYTHONPROFILEIMPORTTIME="1")
    assert again.returncode == 0
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in again.stderr.splitlines()}
    assert imported & {"duckdb", "dagster", "dagster_dbt", "dbt", "pyarrow", "httpx"} == {"duckdb"}
    assert results.stat().st_mtime_ns == before
    with head_start(site.project):
        assert not dbt_processes()


@pytest.mark.slow
def test_dbt_starts_early_on_a_new_day_and_ends_with_the_run_even_if_unused(ran):
    site, _ = ran
    with head_start(Site(site.folder, utc_now() + DAY).project):
        assert len(dbt_processes()) == 1
    assert not dbt_processes()


@pytest.mark.slow
def test_a_first_run_parses_in_the_process_that_waits_to_build_and_that_tells_its_progress(site, monkeypatch):
    monkeypatch.setattr("billing_assets.core.progress.note", (notes := []).append)
    project = site.configure(SETTINGS).project
    with head_start(project):
        [waiting] = dbt_processes()
        manifest = Dbt(project, lambda *_: pytest.fail("dbt was started again")).manifest()
        assert dbt_processes() == [waiting]
        Dbt(project, partial(launch, is_quiet=False)).build("service_categories", {})
        assert not dbt_processes()
    assert notes == ["1 of 1, service_categories"] * 2
    assert "model.billing_assets.daily_cost_by_vendor" in json.loads(manifest.read_bytes())["nodes"]


@pytest.mark.slow
def test_a_run_numbers_its_steps_on_stderr_and_leaves_stdout_to_its_results(ran):
    _, result = ran
    for line in ("[1/5] good: reading 20", "[3/5] Building costs for 20", "[4/5] Checking 20"):
        assert line in result.stderr
    assert all(line.startswith("Finding: ") for line in result.stdout.splitlines())
    assert "\x1b" not in result.stderr


@pytest.mark.slow
def test_a_dropped_mart_comes_back_whole(ran):
    site, _ = ran
    site.query("drop table billing_marts.daily_cost_by_service")
    assert site.cli("run", "--source", "good").returncode == 0
    assert site.total("billing_marts.daily_cost_by_service") == Decimal("6.25")


@pytest.mark.slow
def test_json_and_csv_carry_exact_amounts_and_say_what_is_incomplete(ran):
    site, _ = ran
    as_json = json.loads(site.cli("report", "daily", "--format", "json").stdout)
    assert (as_json["total"][0]["cost_usd"], as_json["total"][0]["status"]) == ("6.250000000", "incomplete")
    as_csv = csv.DictReader(site.cli("report", "daily", "--format", "csv").stdout.splitlines())
    assert sum(Decimal(row["cost_usd"] or 0) for row in as_csv) == Decimal("6.25")


@pytest.mark.slow
@pytest.mark.parametrize("output", ["table", "csv"])
def test_any_name_is_written_as_utf8_whatever_the_locale(ran, output):
    site, _ = ran
    # A cold start, since Python reads the locale as it starts.
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "BILLING_TEST_SHARED": ""}
    assert "büro-日本" in site.cli("costs", "--by", "resource_id", "--format", output, **locale).stdout


@pytest.mark.slow
def test_a_report_answers_while_a_run_holds_the_warehouse_and_imports_no_dagster_or_dbt(ran):
    site, _ = ran
    with site.project.warehouse():
        command = [sys.executable, "-X", "importtime", "-m", "billing_assets", "report", "monthly"]
        result = subprocess.run(command, cwd=site.folder, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert "duckdb" in imported
    assert not imported & {"dagster", "dagster_dbt", "dbt"}
    assert "Incomplete: bad has no data" in result.stdout


@pytest.mark.slow
def test_the_slowest_report_loads_no_library_that_it_does_not_need(demo):
    result = demo.cli("report", "summary", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert (result.returncode, "duckdb" in imported) == (0, True)
    assert not imported & {"httpx", "pyarrow", "pandas", "numpy", "jinja2", "fastapi"}


@pytest.mark.slow
def test_a_token_that_a_vendor_echoes_reaches_no_log_table_or_dagster_event(site):
    token = "sk-ant-admin-0123456789-secret"

    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.end_headers()
            self.wfile.write(json.dumps({"error": {"message": f"no such key: {self.headers}"}}).encode())

    site.cli("init")
    with HTTPServer(("127.0.0.1", 0), Echo) as vendor:
        Thread(target=vendor.serve_forever, daemon=True).start()
        site.configure(
            f"start_date = {DAYS.start}\nsources.anthropic.base_url = 'http://127.0.0.1:{vendor.server_port}'"
        )
        result = site.cli("run", ANTHROPIC_ADMIN_API_KEY=token, DAGSTER_HOME=str(site.folder))
        vendor.shutdown()
    events = b"".join(file.read_bytes() for file in (site.folder / "history").rglob("*") if file.is_file())
    stored = site.query("select error from ops.pipeline_runs union all select body from ops.alert_outbox")
    for place in (result.stderr, events.decode("latin-1"), str(stored)):
        assert "ANTHROPIC_ADMIN_API_KEY" in place
        assert token not in place
