"""`billing run`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from billing_assets.cli.options import From, To, open_project
from billing_assets.cli.output import complain, progress, say
from billing_assets.core.days import Window, utc_now
from billing_assets.core.errors import SettingsError
from billing_assets.core.importing import long_lived
from billing_assets.reports.periods import chosen_days

if TYPE_CHECKING:
    from pathlib import Path

    from billing_assets.project import Project
    from billing_assets.runs.one_shot import Outcome


def run(
    context: typer.Context,
    first: From = None,
    last: To = None,
    sources: Annotated[
        list[str] | None, typer.Option("--source", metavar="NAME", help="Fetch only this source. May be repeated.")
    ] = None,
) -> None:
    """Ingest, rebuild what is stale, check, and send alerts.

    With no days, fetches each source's restatement window and any gap since start_date.
    """
    from billing_assets.config.environment import config_file
    from billing_assets.pipeline.bad_settings import alerting_on_bad_settings

    with alerting_on_bad_settings(config_file(context.obj), utc_now()):
        project = open_project(context)
    names = [each.name for each in project.sources]
    if unknown := [name for name in sources or () if name not in names]:
        raise SettingsError(f"--source: {project.settings.file} has no `{unknown[0]}`. It has: {', '.join(names)}")
    window = chosen_days(project, first, last, default_days=None) if first or last else None
    if window and first and first < window.start:
        progress.print(f"Days before start_date ({window.start}) are left out. Move start_date back to load them.")
    run_pipeline(project, os.environ.get("DAGSTER_HOME"), window, sources or ())


def run_pipeline(
    project: "Project", dagster_home: "str | Path | None", window: Window | None = None, sources: Sequence[str] = ()
) -> None:
    from billing_assets.cli.progress import showing_progress
    from billing_assets.pipeline.breakdown import alerting_on_breakdown
    from billing_assets.pipeline.build.rebuild import head_start
    from billing_assets.pipeline.stopping import stop_if_told

    with showing_progress(), alerting_on_breakdown(project, sources):
        try:
            with head_start(project):
                outcome = _run_once(project, dagster_home, window, sources)
        finally:
            stop_if_told()  # Or an error that the signal caused would be alerted as a breakdown.
    for finding in outcome.findings:
        say(f"Finding: {finding}")
    for failure in (*outcome.failures, *outcome.send_failures):
        complain(failure)
    if outcome.failures:
        raise typer.Exit(1)
    say("The run is complete." if project.sources else "The run is complete, but no source is configured yet.")


def _run_once(
    project: "Project", dagster_home: "str | Path | None", window: Window | None, sources: Sequence[str]
) -> "Outcome":
    """Dagster takes longer to start than a run with nothing new takes, so it is left out where it has no part."""
    with long_lived():
        from billing_assets.runs.one_shot import OneShot

    if not dagster_home and not project.settings.extensions:
        return OneShot(project).run(window, sources)
    with long_lived():
        from billing_assets.orchestration.instance import open_instance
        from billing_assets.orchestration.one_shot import run_once

    with open_instance(dagster_home) as instance:
        return run_once(project, instance, window, sources)


def register(app: typer.Typer) -> None:
    app.command()(run)
