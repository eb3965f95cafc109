"""What the pipeline has done: which days each source has, its runs and its alerts."""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby

from billing_assets.analysis.completeness.days import DayStatus, SourceDay, source_days
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.core.days import Window, midnight
from billing_assets.core.errors import NothingBuiltError
from billing_assets.core.tracks import Track
from billing_assets.project import Project
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.alerts import ALERT_OUTBOX, NOTIFICATION_LOG
from billing_assets.warehouse.tables.runs import BUILT_DAYS, PIPELINE_RUNS

MOST_ROWS = 200

DAY_COLUMNS = (
    Column("source", "Source"),
    Column("vendor", "Vendor"),
    Column("status", "Status", type=DayStatus),
    Column("first_day", "From", type=date),
    Column("last_day", "Through", type=date),
    Column("days", "Days", "number"),
)
RUN_COLUMNS = (
    Column("recorded_at", "Time (UTC)", "time"),
    Column("run_id", "Run", in_table=False),
    Column("stage", "Stage"),
    Column("source", "Of"),
    Column("status", "Status"),
    Column("first_day", "From", type=date, nullable=True),
    Column("last_day", "Through", type=date, nullable=True),
    Column("error", "Error", nullable=True),
)
ALERT_COLUMNS = (
    Column("raised_at", "Raised (UTC)", "time"),
    Column("alert_key", "Key", in_table=False),
    Column("title", "Alert"),
    Column("page", "Page", in_table=False, nullable=True, description="The dashboard path that explains it."),
    Column("channel", "Channel", nullable=True),
    Column("status", "Status"),
    Column("attempted_at", "Last attempt (UTC)", "time", in_table=False, nullable=True),
    Column("error", "Error", nullable=True),
)


def build(reader: Reader, project: Project, window: Window) -> Report:
    days = source_days(reader, project, window)
    runs = _runs(reader, window)
    failures = [row for row in runs if row["status"] == "failed"]
    sections = [
        Section("runs", "Recent runs", RUN_COLUMNS, runs[:MOST_ROWS], "Nothing ran on these days."),
        Section("failures", "Errors", RUN_COLUMNS, failures, "No run failed on these days."),
        Section("alerts", "Alerts", ALERT_COLUMNS, _alerts(reader, window), "No alert was raised on these days."),
        Section("days", "Days by source", DAY_COLUMNS, _stretches(days), "No source is configured."),
    ]
    return Report(window, sections, describe_gaps(days))


def last_built_at(reader: Reader) -> datetime:
    """When costs were last built. Query jobs are built hourly, and would make old costs look new."""
    # By sequence, since the latest time may be from a clock that was ahead.
    rows = reader.query(
        f"select built_at from {reader.table(BUILT_DAYS)} "
        f"where track = '{Track.COSTS}' and own_inputs is not null order by sequence desc limit 1"
    )
    if not rows:
        raise NothingBuiltError
    built_at: datetime = rows[0]["built_at"]
    return built_at


def _stretches(days: Sequence[SourceDay]) -> list[Row]:
    rows = []
    for (source, vendor, status), alike in groupby(days, lambda day: (day.source, day.vendor, day.status)):
        run = Window.spanning(day.usage_date for day in alike)
        feed = {"source": source, "vendor": vendor, "status": status}
        rows.append(feed | {"first_day": run.start, "last_day": run.last, "days": len(run)})
    return rows


def _runs(reader: Reader, window: Window) -> list[Row]:
    """Each step as it last stood. Failures are counted apart, so that hourly successes can't push them out."""
    columns = ", ".join(column.key for column in RUN_COLUMNS)
    return reader.query(
        f"""
        select {columns} from (
            select {columns} from {reader.table(PIPELINE_RUNS)}
            where recorded_at >= @since and recorded_at < @before
            qualify row_number() over (
                partition by run_id, stage, source, first_day order by status = 'started', recorded_at desc
            ) = 1
        ) as steps
        where true
        qualify row_number() over (partition by status = 'failed' order by recorded_at desc) <= {MOST_ROWS}
        order by recorded_at desc, stage, source
        """,
        since=midnight(window.start),
        before=midnight(window.end),
    )


def _alerts(reader: Reader, window: Window) -> list[Row]:
    return reader.query(
        f"""
        select
            raised_at, alerts.alert_key, title, page, channel,
            coalesce(status, 'not sent') as status, attempted_at, error
        from {reader.table(ALERT_OUTBOX)} as alerts
        left join {reader.table(NOTIFICATION_LOG)} as attempts on alerts.alert_key = attempts.alert_key
        where raised_at >= @since and raised_at < @before
        qualify row_number() over (
            partition by alerts.alert_key, channel order by attempted_at desc, attempts.status = 'failed'
        ) = 1
        order by raised_at desc, alert_key, channel
        limit {MOST_ROWS}
        """,
        since=midnight(window.start),
        before=midnight(window.end),
    )
