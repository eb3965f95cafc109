"""When a project shows no job. Its queries may have stopped, or only the reading of them, so that says nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.core.tracks import QUERY_COST
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

LONG_SILENCE = 7 * DAY

JobDays = Mapping[str, set[date]]
"""The days on which each project shows a job."""


def job_days_sql(reader: Reader, window: Window) -> str:
    table = reader.table(QUERY_COST, window)
    return f"select distinct project, usage_date from {table} where {within('usage_date', window)}"


def to_job_days(rows: Iterable[Row]) -> JobDays:
    days = defaultdict(set)
    for row in rows:
        days[row["project"]].add(row["usage_date"])
    return dict(days)


def read_job_days(reader: Reader, window: Window) -> JobDays:
    return to_job_days(reader.query(job_days_sql(reader, window)))


def silences(job_days: Iterable[date]) -> list[Window]:
    """The days since a project's last job, and any earlier week or more without one. A shorter pause is only quiet."""
    active = runs_of(job_days, bridge=LONG_SILENCE.days - 1)
    resumed = [*(each.start for each in active[1:]), date.max]
    return [Window(each.end, end) for each, end in zip(active, resumed, strict=False)]


def silent_days(shape: Sequence[Row], job_days: JobDays, window: Window) -> set[date]:
    """Those of the projects in which a shape usually runs, given its days. One where it was only tried is left out."""
    ran = Counter(project for row in shape for project in row["projects"].split(","))
    usual = (project for project, days in ran.items() if 10 * days >= len(shape))
    return {day for project in usual for silence in silences(job_days.get(project, ())) for day in silence & window}
