"""`billing report summary`: last week, and how things stand today. Its sections are cut from the other reports."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from billing_assets.core.notes import MonthlyCredits
from billing_assets.project import Project
from billing_assets.reports import credits, forecast, freshness, savings, week
from billing_assets.reports.anomalies import incident_section
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader

DEFAULT_DAYS = 7

_RECENT_DAYS = 30
# The last days of a week are judged only once they have arrived, which is after its summary has gone.
_JUDGED_WITHIN = 3 * DAY


def usual_days(project: Project) -> Window:
    """The seven days before the latest day for a summary."""
    since = (project.today.weekday() - project.settings.alerts.summary.weekday) % 7
    return Window.ending(project.today - (since + 1) * DAY, DEFAULT_DAYS)


def build(reader: Reader, project: Project, window: Window, measure: Counting | None = None) -> Report:
    recent = Window.ending(project.today, _RECENT_DAYS) & project.history
    past = week.build(reader, project, window, measure)
    ahead = forecast.build(reader, project, recent, measure)
    month = next(section for section in ahead.sections if section.key == "total")
    grants = credits.build(reader, project, project.history).sections[0]
    current = [row for row in grants.rows if row["status"] == "active" or _has_just_ended(row, window)]
    monthly = _monthly_credits(reader, project, window)
    sources = freshness.build(reader, project, recent).sections[0]
    ailing = [row for row in sources.rows if row["status"] != "fresh"]
    followed = Window.ending(project.today, savings.DEFAULT_DAYS) & project.history
    to_be_had, realised = savings.build(reader, project, followed).sections
    changed = [row for row in realised.rows if (row["came_back_on"] or row["fell_on"]) in recent]
    sections = [
        *past.sections,
        replace(month, key="forecast", title=ahead.sections[0].title, empty=ahead.sections[0].empty),
        replace(grants, rows=current, empty="None."),
        *_incidents(reader, window),
        replace(to_be_had, columns=_in_brief(to_be_had.columns)),
        replace(realised, title="Savings that began or came back in the last 30 days", rows=changed, empty="None."),
        replace(sources, title="Sources that need attention", rows=ailing, empty="None."),
    ]
    return Report(window, sections, list(dict.fromkeys([*past.notes, *monthly, *ahead.notes])))


def _monthly_credits(reader: Reader, project: Project, window: Window) -> list[str]:
    """The month before counts too, since a month's first exports lack its credits."""
    months = Window(Window.month_before(window.start).start, window.whole_months().end)
    # The query is that of the credits report, so it is asked once.
    vendors = credits.booked_by_month(credits.credited_days(reader, project.history), months)
    text = "books a month's credits on its 1st, so a week's billed cost is not its cost after credits."
    return [MonthlyCredits(f"{vendor} {text}") for vendor in vendors]


def _in_brief(columns: Sequence[Column]) -> list[Column]:
    shown = ("subject", "action", "saving_usd")
    return [replace(each, in_table=each.key in shown) for each in columns if each.key != "advice"]


def _has_just_ended(grant: Mapping[str, Any], window: Window) -> bool:
    return grant["status"] in ("used_up", "expired", "stopped") and (grant["ends_on"] or date.min) >= window.start


def _incidents(reader: Reader, window: Window) -> list[Section]:
    """The largest first."""
    found = sorted(read_incidents(reader), key=lambda each: -abs(each.excess_usd))
    told = [each for each in found if each.status == "open" and each.notified_on]
    untold = [each for each in found if not each.notified_on and not each.is_accepted]
    days = Window(window.start - _JUDGED_WITHIN, window.end)
    quiet = [each for each in untold if each.status == "open" or each.days & days]
    section = incident_section("Did not interrupt you", quiet)
    columns = [replace(each, in_table=True) if each.key == "why_quiet" else each for each in section.columns]
    return [incident_section("Open incidents", told), replace(section, key="quiet_incidents", columns=columns)]
