"""What must be said beside a report, whoever shows it. Commands import this as they start, as they do `periods`."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from billing_assets.core.notes import Caution

if TYPE_CHECKING:
    from billing_assets.analysis.completeness.days import TotalStatus
    from billing_assets.project import Project
    from billing_assets.reports.report import Report
    from billing_assets.warehouse.interface import Reader

SAMPLE_NOTE = Caution("Sample data: this company is made up.")


def labelled(report: "Report", project: "Project") -> "Report":
    is_sample = project.settings.demo
    return replace(report, notes=[SAMPLE_NOTE, *report.notes]) if is_sample else report


def noting_early_days(report: "Report", project: "Project", first: date | None) -> "Report":
    """`first` is the day that was asked for."""
    if not (first and first < report.window.start == project.history.start):
        return report
    return replace(report, notes=[f"Days before start_date, {report.window.start}, are not counted.", *report.notes])


def with_status(reader: "Reader", project: "Project", report: "Report") -> tuple["Report", "TotalStatus"]:
    """For a list that has no total to carry a status. It may be empty only because days are missing."""
    from billing_assets.analysis.completeness.days import cost_days, total_status
    from billing_assets.analysis.completeness.gaps import describe_gaps

    days = cost_days(reader, project, report.window)
    return replace(report, notes=list(dict.fromkeys([*report.notes, *describe_gaps(days)]))), total_status(days)
