"""A command that is told to stop does so and alerts nobody, whatever a library makes of the signal."""

import os
import signal
from contextlib import nullcontext, suppress
from unittest import mock

import pytest
from dagster._utils.interrupts import capture_interrupts
from typer.testing import CliRunner

from billing_assets.cli.commands.run import run_pipeline
from billing_assets.cli.main import app
from billing_assets.pipeline.stopping import stop_if_told, stoppable

SETTINGS = "start_date = 2026-07-01\n[sources.focus]\npath = 'exports/*.csv'\n"


def as_duckdb_does(*arguments):
    with suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    raise RuntimeError("Query interrupted")


def as_dagster_does(*arguments):
    with capture_interrupts():
        signal.raise_signal(signal.SIGTERM)


@pytest.mark.parametrize(
    ("step", "interrupted"),
    [
        ("runs.stages.load_source", as_duckdb_does),
        ("runs.stages.load_source", as_dagster_does),
        ("pipeline.build.rebuild.head_start", as_duckdb_does),
    ],
)
def test_a_signal_that_is_swallowed_or_made_an_error_still_stops_the_run(site, monkeypatch, step, interrupted):
    monkeypatch.setattr("billing_assets.pipeline.build.rebuild.head_start", nullcontext)
    monkeypatch.setattr("billing_assets.runs.one_shot.OneShot.plan", plan := mock.Mock())
    monkeypatch.setattr(f"billing_assets.{step}", interrupted)
    with pytest.raises(KeyboardInterrupt), stoppable():
        run_pipeline(site.configure(SETTINGS).project, None)
    assert (site.alerts(), plan.called) == ([], False)


@pytest.mark.slow
@pytest.mark.parametrize("interrupted", [as_duckdb_does, lambda *arguments: signal.raise_signal(signal.SIGTERM)])
def test_any_other_command_ends_as_on_ctrl_c_and_leaves_no_draft(demo, tmp_path, monkeypatch, interrupted):
    monkeypatch.setattr("billing_assets.project.load_project", lambda given: demo.project)
    monkeypatch.setattr("billing_assets.reports.export.save.write_focus", interrupted)
    before = signal.signal(signal.SIGTERM, lambda *arguments: pytest.fail("the command would have been killed"))
    try:
        result = CliRunner().invoke(app, ["export", "--format", "focus-csv", "--output", str(tmp_path / "a.csv")])
    finally:
        signal.signal(signal.SIGTERM, before)
    assert (result.exit_code, list(tmp_path.iterdir())) == (130, [])


def test_a_background_run_still_heeds_sigterm_after_a_dagster_job():
    before, went_on = signal.signal(signal.SIGINT, signal.SIG_IGN), False
    try:
        with pytest.raises(KeyboardInterrupt), stoppable():
            with capture_interrupts():
                pass
            signal.raise_signal(signal.SIGTERM)
            went_on = True
        assert not went_on
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_signal_to_a_forked_worker_does_not_stop_the_run():
    with stoppable():
        if (worker := os.fork()) == 0:
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                os._exit(0)
        os.waitpid(worker, 0)
        try:
            stop_if_told()
        except KeyboardInterrupt:
            pytest.fail("the run took its worker's signal for its own")
