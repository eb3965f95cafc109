"""Each query shape's billed use, day by day."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property

from billing_assets.analysis.query_costs.silences import JobDays, to_job_days
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.core.tracks import QUERY_COST
from billing_assets.project import Project
from billing_assets.vendors.bigquery_jobs.shapes import with_todays_names
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row


@dataclass(frozen=True)
class Use:
    """A day's runs that were billed by the byte. Cache hits and failures cost nothing and are not among them."""

    cost_usd: Decimal = ZERO
    runs: int = 0
    bytes_billed: int = 0
    runs_by_hour: Mapping[int, int] = field(default_factory=dict)

    def __add__(self, other: "Use") -> "Use":
        hours = Counter(self.runs_by_hour) + Counter(other.runs_by_hour)
        return Use(
            self.cost_usd + other.cost_usd, self.runs + other.runs, self.bytes_billed + other.bytes_billed, hours
        )

    def cost_through(self, hour: int) -> Decimal:
        runs = sum(count for at, count in self.runs_by_hour.items() if at <= hour)
        return self.cost_usd * runs / self.runs if runs else ZERO

    @property
    def bytes_per_run(self) -> int:
        return self.bytes_billed // self.runs if self.runs else 0


@dataclass
class Shape:
    query_id: str
    summary: str = ""
    table_ids: str = ""
    days: dict[date, Use] = field(default_factory=dict)
    owners: dict[date, str] = field(default_factory=dict)
    """Whose runs cost most on each day."""
    projects: dict[date, str] = field(default_factory=dict)
    """Where those ran, and so are billed."""

    @property
    def project(self) -> str | None:
        return self.projects[max(self.projects)] if self.projects else None

    def on(self, day: date) -> Use:
        return self.days.get(day, Use())

    @property
    def families(self) -> set[tuple[str, str]]:
        """Its owner with each of its tables. Editing a query changes its shape, but seldom all of these."""
        owner = self.owners[max(self.owners)] if self.owners else ""
        return {(owner, table) for table in with_todays_names(self.table_ids).split(",")}


@dataclass(frozen=True)
class History:
    shapes: Mapping[str, Shape]
    days: list[date]
    """Those on which any job ran, in order. A day without one says nothing of what is usual."""
    latest_hour: int
    """Of the newest run on the last day."""
    job_days: JobDays
    partial: Collection[date] = ()
    """The days that one of several sources has not finished."""
    first_read: Callable[[Window], date | None] = lambda days: None
    """The first of some days for which no more jobs are awaited. Asking may be a paid query."""

    def is_whole(self, day: date) -> bool:
        return day in self.days[:-1] and day not in self.partial

    def relatives(self, shape: Shape) -> list[Shape]:
        """Those that may be versions of it, and itself."""
        return [self.shapes[each] for each in {each for family in shape.families for each in self._members[family]}]

    @cached_property
    def _members(self) -> Mapping[tuple[str, str], list[str]]:
        members = defaultdict(list)
        for query_id, shape in self.shapes.items():
            for family in shape.families:
                members[family].append(query_id)
        return members

    def last_hour_of(self, day: date) -> int:
        return self.latest_hour if day == self.days[-1] else 23


def has_query_source(project: Project) -> bool:
    return any(source.role == "queries" for source in project.sources)


def read_history(reader: Reader, window: Window, at_least_usd: Decimal) -> History:
    """In one query: the shapes that cost this much within the window, and a row for each project's other days."""
    return to_history(
        reader.query(
            f"""
            select
                usage_date, query_id, owner, project, summary, table_ids,
                billed_runs, billed_runs_by_hour, bytes_billed, cost_usd,
                sum(cost_usd) over (partition by query_id) >= @at_least as matters
            from {reader.table(QUERY_COST)}
            where {within("usage_date", window)}
            qualify sum(cost_usd) over (partition by query_id) >= @at_least
                or row_number() over (partition by usage_date, project order by query_id, owner) = 1
            """,
            at_least=at_least_usd,
        )
    )


def to_history(rows: Collection[Row]) -> History:
    shapes: dict[str, Shape] = {}
    hours: dict[date, set[int]] = defaultdict(set)
    for row in sorted(rows, key=lambda row: (row["usage_date"], row["cost_usd"] or ZERO, row["owner"])):
        day, by_hour = row["usage_date"], _by_hour(row["billed_runs_by_hour"])
        hours[day] |= set(by_hour)
        if row["matters"]:
            shape = shapes.setdefault(row["query_id"], Shape(row["query_id"]))
            use = Use(row["cost_usd"] or ZERO, row["billed_runs"], row["bytes_billed"] or 0, by_hour)
            shape.days[day], shape.owners[day] = shape.on(day) + use, row["owner"]
            shape.projects[day] = row["project"]
            shape.summary, shape.table_ids = row["summary"] or shape.summary, row["table_ids"] or shape.table_ids
    return History(shapes, list(hours), max(hours[max(hours)], default=0) if hours else 0, to_job_days(rows))


def _by_hour(text: str | None) -> dict[int, int]:
    by_hour: Counter[int] = Counter()
    for hour, runs in (pair.split(":") for pair in text.split(",")) if text else ():
        by_hour[int(hour)] += int(runs)
    return dict(by_hour)
