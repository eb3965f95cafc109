"""`billing explain`."""

from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from billing_assets.cli.options import (
    From,
    MeasureOption,
    OutputFormat,
    To,
    Where,
    chosen_days,
    chosen_filters,
    labelled,
    open_project,
    parse_day,
)
from billing_assets.cli.output import Format, show
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SettingsError

if TYPE_CHECKING:
    from billing_assets.project import Project

AgainstFrom = Annotated[
    date | None, typer.Option(parser=parse_day, metavar="DAY", help="The first day of the period to compare with.")
]
AgainstTo = Annotated[
    date | None, typer.Option(parser=parse_day, metavar="DAY", help="Its last day. Default: as long as the other.")
]


def explain(
    context: typer.Context,
    first: From = None,
    last: To = None,
    against_from: AgainstFrom = None,
    against_to: AgainstTo = None,
    vendor: Annotated[str | None, typer.Option(help="Only this vendor.")] = None,
    env: Annotated[str | None, typer.Option(help="Only this environment.")] = None,
    app: Annotated[str | None, typer.Option(help="Only this app.")] = None,
    service: Annotated[str | None, typer.Option(help="Only this service.")] = None,
    where: Where = None,
    measure: MeasureOption = None,
    top: Annotated[int, typer.Option(min=1, help="How many drivers to list.")] = 20,
    output: OutputFormat = Format.TABLE,
) -> None:
    """Say why cost changed. By default: this month so far, or last month while this one is too young to judge."""
    from billing_assets.reports import explain as report

    project = open_project(context)
    filters = chosen_filters(where or [], vendor=vendor, env=env, app=app, service=service)
    window, baseline = chosen_periods(project, first, last, against_from, against_to)
    with project.reader() as reader:
        if not (first or last or against_from or against_to):
            window = report.default_period(reader, project)
            baseline = report.default_baseline(window)
        found = report.build(reader, project, window, baseline, most=top, measure=measure, **filters)
    show(labelled(found, project), output)


def chosen_periods(
    project: "Project", first: date | None, last: date | None, against_from: date | None, against_to: date | None
) -> tuple[Window, Window]:
    """The period to explain and its baseline. Neither is cut at `start_date`, which would pair the wrong days."""
    from billing_assets.config.settings import EARLIEST_START
    from billing_assets.reports.explain import default_baseline, default_window

    for day in (first, against_from, against_to):
        if day and not EARLIEST_START <= day <= project.today:
            raise SettingsError(f"{day} is out of range. Choose days from {EARLIEST_START} to today, {project.today}.")
    last = chosen_days(project, first, last).last
    window = Window.inclusive(first, last) if first else default_window(last)
    if against_from and against_to:
        if against_from > against_to:
            raise SettingsError(f"--against-from {against_from} is after --against-to {against_to}.")
        return window, Window.inclusive(against_from, against_to)
    if against_from:
        return window, Window(against_from, against_from + len(window) * DAY)
    return window, Window.ending(against_to, len(window)) if against_to else default_baseline(window)


def register(app: typer.Typer) -> None:
    app.command()(explain)
