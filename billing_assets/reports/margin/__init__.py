"""`billing report margin`."""

from dataclasses import replace

from billing_assets.core.days import DAY, Window
from billing_assets.project import Project
from billing_assets.reports.margin.causes import cost_of_losers
from billing_assets.reports.margin.merchants import merchant_sections
from billing_assets.reports.margin.months import month_notes, month_section, read_months
from billing_assets.reports.report import Report
from billing_assets.warehouse.interface import Reader


def usual_days(project: Project) -> Window:
    """This month, and the last, which is whole."""
    return Window.inclusive((project.today.replace(day=1) - DAY).replace(day=1), project.today)


def build(reader: Reader, project: Project, window: Window) -> Report:
    """Each month that the window touches, from its 1st to its last day in the window."""
    window = Window(window.start.replace(day=1), window.end) & project.history
    is_set_up = project.settings.revenue is not None
    months = read_months(reader, project, window) if is_set_up else []
    every, lowest, unmatched = merchant_sections(reader, months)
    sections = [every, month_section(months), lowest, cost_of_losers(reader, months, lowest.rows), unmatched]
    if not is_set_up:
        advice = f"Margin needs revenue. Add [revenue] to {project.settings.file.name}, and run `billing run`."
        return Report(window, [replace(each, in_table=False) for each in sections], [advice])
    return Report(window, sections, month_notes(reader, project, window, months))
