"""`billing report anomalies` and `billing incidents`."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import Incident, Level, Status
from billing_assets.alerts.incidents.record import read_incidents
from billing_assets.analysis.completeness.days import TotalStatus, cost_days
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.alerts import COST_ANOMALIES

_ID = Column("incident_id", "Incident")
_SERVICE = Column("service", "Service", nullable=True, description="Null unless this one service moved.")
_APP = Column("app", "App", nullable=True, description="Null unless this one app moved.")
DAY_COLUMNS = (
    Column("usage_date", "Day", type=date),
    Column("vendor", "Vendor"),
    Column("env", "Env", nullable=True),
    _SERVICE,
    _APP,
    Column("kind", "Kind"),
    Column("expected_usd", "Expected", "money", description="For one day, before credits."),
    Column("actual_usd", "Actual", "money"),
    Column("z_score", "z", "number", type=Decimal, nullable=True),
    Column("status", "Status", type=TotalStatus),
    _ID,
)
INCIDENT_COLUMNS = (
    _ID,
    Column("status", "Status", type=Status),
    Column("first_day", "From", type=date),
    Column("last_day", "Through", type=date),
    Column("level", "Level", type=Level, description="What moved: a vendor's env, or one service, app or query."),
    Column("title", "What"),
    Column("excess_usd", "Excess", "change", description="Summed over its days."),
    Column("monthly_impact_usd", "A month", "change", nullable=True, description="Null for a single event."),
    *(Column(name, name, in_table=False) for name in ("detector", "kind", "vendor")),
    Column("env", "env", in_table=False, nullable=True),
    Column("details", "details", in_table=False),
    Column("page", "page", in_table=False, nullable=True, description="The dashboard path that explains it."),
    Column("expected_usd", "Expected", "money", in_table=False, description="For one day, before credits."),
    Column("actual_usd", "Actual", "money", in_table=False),
    *(replace(each, in_table=False) for each in (_SERVICE, _APP)),
    Column("query_ids", "Queries", in_table=False, nullable=True, description="The queries behind it, with commas."),
    Column("notified_on", "Last told", type=date, in_table=False, nullable=True, description="Null if never."),
    Column("why_quiet", "Quiet", in_table=False, nullable=True, description="Why no message is sent for now."),
)
MEASURE_NOTE = "Amounts are before credits, with prepayments spread over the days that they buy."
_COUNTS = "amortized cost before credits"


def build(reader: Reader, project: Project, window: Window) -> Report:
    days = reader.query(
        f"select {', '.join(COST_ANOMALIES.columns)} from {reader.table(COST_ANOMALIES)} "
        f"where {within('usage_date', window)} order by usage_date, vendor, env, incident_id"
    )
    rows = [row | {"status": "unfinished" if row["is_unfinished"] else "complete"} for row in days]
    incidents = [
        each for each in read_incidents(reader) if each.first_day < window.end and each.lasts_until(window.start)
    ]
    sections = [
        Section("anomalies", f"Days out of band, {window}", DAY_COLUMNS, rows, "None."),
        incident_section("Incidents", incidents),
    ]
    quiet = [f"{each.id}: {_quiet(each)}" for each in incidents if each.why_quiet]
    notes = [MEASURE_NOTE, *quiet, *describe_gaps(cost_days(reader, project, window))]
    return Report(window, sections, notes, counts=_COUNTS)


def open_incidents(reader: Reader, project: Project) -> Report:
    incidents = [each for each in read_incidents(reader) if each.status == "open"]
    notes = [f"{each.id}: {line}" for each in incidents for line in (*each.details, _quiet(each)) if line]
    if incidents:
        notes.append("To take one as the new normal: billing incidents accept ID")
    return Report(project.history, [incident_section("Open incidents", incidents)], notes, counts=_COUNTS)


def _quiet(incident: Incident) -> str | None:
    return incident.why_quiet and f"No {'reminder' if incident.notified_on else 'alert'} ({incident.why_quiet})."


def incident_section(title: str, incidents: Iterable[Incident]) -> Section:
    rows = [
        vars(each)
        | {"incident_id": each.id, "status": each.status, "details": " ".join(each.details), "level": each.level}
        | {"query_ids": ",".join(each.query_ids) or None, "why_quiet": each.why_quiet, "page": each.page}
        for each in incidents
    ]
    return Section("incidents", title, INCIDENT_COLUMNS, rows, "None.")
