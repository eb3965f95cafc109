"""Cost that is known to be outside a total, even a complete one. These notes go wherever a total is shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO, dollars
from billing_assets.core.notes import NotIncluded
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.tables.runs import DAILY_TOTALS

_LONGEST_LIST = 200
_MOST_CHARGES = 3


def not_included(
    reader: Reader,
    project: Project,
    window: Window,
    days: Iterable[SourceDay],
    filters: Mapping[str, str] | None = None,
) -> list[str]:
    """Notes for a total over `window` from the sources in `days`. Of the filters, `source` and `vendor` apply."""
    dropped = [
        row
        for row in _read_dropped(reader, project)
        if all((filters or {}).get(name, row[name]) == row[name] for name in ("source", "vendor"))
    ]
    notes = [
        *_removed_sources(reader, project, window, dropped),
        *_before_start_date(project, dropped if window.start <= project.settings.start_date else []),
        *unreported(project, {day.source for day in days}),
    ]
    return list(map(NotIncluded.saying, notes))


def unreported(project: Project, names: set[str]) -> list[str]:
    """One sentence for all sources, which names each kind of charge once, or only the commonest of many."""
    vendors: dict[str, set[str]] = defaultdict(set)
    for source in project.sources:
        for charge in source.leaves_out if source.name in names else ():
            vendors[charge].add(source.vendor or source.name)
    charges: dict[str, list[str]] = defaultdict(list)
    for charge, found in sorted(vendors.items(), key=lambda item: (-len(item[1]), sorted(item[1]))):
        charges[", ".join(sorted(found))].append(charge)
    parts = [f"{', '.join(found)} ({whose})" for whose, found in charges.items()]
    if len("; ".join(parts)) > _LONGEST_LIST:
        # A note that nobody reads to the end hides those beside it.
        commonest = sorted(vendors, key=lambda charge: -len(vendors[charge]))[:_MOST_CHARGES]
        count = len(set().union(*vendors.values()))
        return [f"{', '.join(commonest)} and other charges that {count} vendors' APIs leave out."]
    return [f"{'; '.join(parts)}. The vendors' APIs leave these out."] if parts else []


def _removed_sources(reader: Reader, project: Project, window: Window, dropped: Sequence[Row]) -> list[str]:
    """Cost from sources that were removed, unless another source of the same vendor has since delivered the day."""
    # Until a build has cleared a day, the marts still count its cost.
    rows = [row for row in dropped if row["usage_date"] in window and row["is_cleared"]]
    if not rows:
        return []
    taken_up = {
        (row["vendor"], row["usage_date"]): row["recorded_at"]
        for row in reader.query(
            f"select vendor, usage_date, max(recorded_at) as recorded_at from {reader.table(DAILY_TOTALS)} "
            f"where {within('usage_date', window)} and source in ({_source_names(reader, project)}) "
            "and coalesce(previous_usd, 0) = 0 and cost_usd != 0 group by 1, 2"
        )
    }
    ended_at = {row["source"]: row["recorded_at"] for row in sorted(dropped, key=itemgetter("recorded_at"))}
    lost: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        end = ended_at[row["source"]]
        if taken_up.get((row["vendor"], row["usage_date"]), end) <= end:
            lost[row["source"]].append(row)
    return [
        f"{_describe(rows)} from {name}, which is no longer in the settings. To keep it, put it back with an end day."
        for name, rows in sorted(lost.items())
    ]


def _before_start_date(project: Project, dropped: Sequence[Row]) -> list[str]:
    start, names = project.settings.start_date, {source.name for source in project.sources}
    rows = [row for row in dropped if row["usage_date"] < start and row["source"] in names]
    return [f"{_describe(rows)}, which is stored but lies before start_date, {start}."] if rows else []


def _describe(rows: Sequence[Row]) -> str:
    days = Window.spanning(row["usage_date"] for row in rows)
    return f"{dollars(sum((row['cost_usd'] for row in rows), ZERO))} for {days}"


def _read_dropped(reader: Reader, project: Project) -> list[Row]:
    """The last known cost of days that were once built, but whose source or date the settings now exclude."""
    each_day = "partition by source, vendor, usage_date"
    rows = reader.query(
        "select source, vendor, usage_date, cost_usd, recorded_at, "
        f"sequence < max(sequence) over ({each_day}) as is_cleared from {reader.table(DAILY_TOTALS)} "
        f"where source not in ({_source_names(reader, project)}) or usage_date < @start_date "
        f"qualify row_number() over ({each_day} order by cost_usd is null, sequence desc) = 1",
        start_date=project.settings.start_date,
    )
    return [row for row in rows if row["cost_usd"]]


def _source_names(reader: Reader, project: Project) -> str:
    """For SQL's `in`, which takes no empty list."""
    return ", ".join(reader.dialect.text(name) for name in ("", *(source.name for source in project.sources)))
