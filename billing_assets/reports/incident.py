"""One incident: its days against what was expected, and its cause down to the resource and the query."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.accepting import find_incident
from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.analysis.anomalies.baseline import Baseline
from billing_assets.analysis.anomalies.drivers import Change, daily_amounts, resource_moves
from billing_assets.analysis.anomalies.episode import AnomalousDay
from billing_assets.analysis.anomalies.recorded import recorded_days
from billing_assets.analysis.completeness.days import BY_APP, SourceDay, TotalStatus, cost_days, total_status
from billing_assets.analysis.completeness.gaps import describe_gaps, describe_untested
from billing_assets.analysis.query_costs.loaded_days import final_days, loaded_days
from billing_assets.analysis.query_costs.pace import read_days
from billing_assets.analysis.query_costs.silences import read_job_days, silent_days
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import NotFoundError
from billing_assets.core.money import ZERO
from billing_assets.core.tracks import Track
from billing_assets.project import Project
from billing_assets.reports import queries
from billing_assets.reports.anomalies import MEASURE_NOTE, incident_section
from billing_assets.reports.query_advice import advice_section, advise
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.marks import untested_in_view

_DAYS_BEFORE, _DAYS_AFTER = 28 * DAY, 7 * DAY
_LIST_PRICE = "Amounts are estimates at list price. They are part of Google Cloud's BigQuery line, not on top of it."

DAY_COLUMNS = (
    Column("usage_date", "Day", type=date),
    Column("actual_usd", "Actual", "money", blank="unknown"),
    Column("expected_usd", "Expected", "money", nullable=True, description="Null beside a single event."),
    Column("excess_usd", "Excess", "change", nullable=True, description="Null on a day that is not part of it."),
    Column("status", "Status", type=TotalStatus),
)
RESOURCE_COLUMNS = (
    Column("resource", "Resource", blank="(not named in the bill)", description="The resource, or else its project."),
    Column("dimension", "Dimension", in_table=False, nullable=True, description="`resource_id` or `project`."),
    Column("service", "Service"),
    Column("usage_date", "Day", in_table=False, type=date),
    Column("usual_usd", "Usually", "money", nullable=True, description="On that weekday of the three weeks before."),
    Column("actual_usd", "That day", "money"),
    Column("change_usd", "Change", "change", nullable=True, description="Null for a single event, such as a fee."),
)


def read_incident(reader: Reader, incident_id: str) -> Incident:
    if found := find_incident(read_incidents(reader), incident_id):
        return found
    raise NotFoundError(
        "There is no incident with that id. One is withdrawn when its days are restated and no longer show it. "
        "`billing incidents` lists the open ones."
    )


def by_id(reader: Reader, project: Project, window: Window, incident_id: str) -> Report:
    """An incident has its own days, whatever the window."""
    return build(reader, project, read_incident(reader, incident_id))


def build(reader: Reader, project: Project, incident: Incident) -> Report:
    last = incident.closed_on + _DAYS_AFTER if incident.closed_on else project.today
    window = Window.inclusive(incident.first_day - _DAYS_BEFORE, last) & project.history
    resources: list[Row] = []
    if incident.level == "query":
        days, notes = _query_days(reader, project, incident, window), [_LIST_PRICE]
        notes += describe_untested(untested_in_view(reader, window, Track.QUERIES))
    else:
        behind = cost_days(reader, project, window, by=BY_APP if incident.app else ())
        delivered = [day for day in behind if day.vendor == incident.vendor]
        out_of_band = _out_of_band(reader, incident)
        change = Change.of_incident(incident, out_of_band)
        amounts = daily_amounts(reader, project, change, window)
        days = list(_bill_days(incident, window, amounts, out_of_band, delivered))
        notes = [MEASURE_NOTE, *describe_gaps(delivered)]
        resources = resource_moves(reader, change)
    ids = incident.query_ids
    since = min(each.first_day for each in (incident, *incident.queries))
    shapes = queries.shapes(reader, Window.inclusive(since, incident.closed_on or project.today), ids) if ids else []
    advice, advice_notes = advise(reader, project, ids, project.today)
    on_day = f", on {resources[0]['usage_date']}" if resources else ""
    sections = [
        incident_section(f"Incident {incident.id}", [incident]),
        Section("days", "By day", DAY_COLUMNS, days, in_table=False),
        Section("resources", f"Resources that moved{on_day}", RESOURCE_COLUMNS, resources, in_table=bool(resources)),
        Section("queries", "The queries behind it", queries.SHAPE_COLUMNS, shapes, in_table=bool(shapes)),
        advice_section(advice, in_table=bool(advice)),
    ]
    return Report(window, sections, [*incident.details, *notes, *advice_notes])


def _out_of_band(reader: Reader, incident: Incident) -> list[AnomalousDay]:
    # The table has one row for a day and service, which another incident may have taken.
    alone = AnomalousDay(incident.last_day, incident.expected_usd, incident.actual_usd)
    return recorded_days(reader, [incident], incident.days.end)[incident.id] or [alone]


def _bill_days(
    incident: Incident,
    window: Window,
    amounts: dict[date, Decimal],
    out_of_band: Sequence[AnomalousDay],
    delivered: Sequence[SourceDay],
) -> Iterable[Row]:
    baseline = Baseline.from_json(incident.baseline) if incident.baseline else None
    judged = {each.day: each for each in out_of_band}
    feeds: dict[date, list[SourceDay]] = defaultdict(list)
    for each in delivered:
        feeds[each.usage_date].append(each)
    for day in window:
        actual = amounts.get(day, ZERO if any(each.is_delivered for each in feeds[day]) else None)
        expected = round(Decimal(baseline.expected(day)), 6) if baseline else None
        excess = None
        if found := judged.get(day):
            actual, expected, excess = found.actual, found.expected, found.excess
        yield _day(day, actual, expected, excess, total_status(feeds[day]))


def _query_days(reader: Reader, project: Project, incident: Incident, window: Window) -> list[Row]:
    rows = read_days(reader, window, [incident.subject]).get(incident.subject, ())
    costs = {row["usage_date"]: row["cost_usd"] for row in rows}
    job_days = read_job_days(reader, Window.inclusive(window.start, project.today))
    silent = silent_days(rows, job_days, window)
    loaded = {day for days in loaded_days(reader, window).values() for day in days} - silent
    untested = untested_in_view(reader, window, Track.QUERIES)
    final, usual, days = set(final_days(reader, project, window)) - silent, incident.expected_usd, []
    for day in window:
        actual = costs.get(day, ZERO if day in loaded else None)
        is_arriving = (day in loaded or day == project.today) and day not in untested
        status: TotalStatus = "complete" if day in final else "unfinished" if is_arriving else "incomplete"
        excess = actual - usual if actual is not None and actual > usual and day in incident.days else None
        days.append(_day(day, actual, usual, excess, status))
    return days


def _day(day: date, actual: Decimal | None, expected: Decimal | None, excess: Decimal | None, status: str) -> Row:
    return {"usage_date": day, "actual_usd": actual, "expected_usd": expected, "excess_usd": excess, "status": status}
