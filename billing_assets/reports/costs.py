"""Cost by any grouping, each total with how far it can be trusted."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from operator import attrgetter, itemgetter
from typing import Any

from billing_assets.analysis.completeness.days import SourceDay, TotalStatus, cost_days, describe_gaps, total_status
from billing_assets.core.cost_model import MEASURES, REPORTED_MEASURES, Counting, dimension, smallest_table
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.reports.measures import difference_notes, in_every_measure, key_in, leading
from billing_assets.reports.report import Column, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_PERIODS = {"usage_date": "usage_date", "month": "substr(cast(usage_date as string), 1, 7)"}
# A day's status is known by these keys. Grouped by them alone, a group with no cost rows is either $0 or unknown.
_FEED_KEYS = (*_PERIODS, "source", "vendor")


def measure_column(key: str) -> Column:
    """The column for one of the cost model's measures."""
    measure = next(each for each in MEASURES if each.name == key)
    is_billed = key in ("cost_usd", "estimated_cost_usd")
    return Column(
        key,
        measure.label,
        "money",
        blank="unknown" if key == "cost_usd" else "",
        in_table=measure.in_table and key != "unexplained_usd",
        nullable=True,
        description=measure.description,
        measure=Counting.BILLED if is_billed else None,
    )


_FIRST = ("cost_usd", "gross_cost_usd", "estimated_cost_usd")
_STORED = (*dict.fromkeys([*_FIRST, *(each.name for each in REPORTED_MEASURES)]), "unexplained_usd")
# The marts keep the estimated part of only some measures.
_ESTIMATES = {
    key_in(measure, "estimated_cost_usd"): f"case when cost_basis = 'estimated' then {measure.column} else 0 end"
    for measure in Counting
}
_SUMS = _ESTIMATES | {name: name for name in _STORED}
COST_SUMS = ", ".join(f"sum({amount}) as {name}" for name, amount in _SUMS.items())
"""SQL for the amounts that a row of `Costs` has."""
_STATUS = Column(
    "status",
    "Status",
    type=TotalStatus,
    description="Unfinished: days are still arriving. Incomplete: a source lacks days.",
)


def with_costs(*groups: Column, after: Sequence[Column] = ()) -> tuple[Column, ...]:
    """A table's columns around those of cost. Newer measures come last, so that no column of a CSV moves."""
    first, newer = (map(measure_column, keys) for keys in (_FIRST, _STORED[len(_FIRST) :]))
    return in_every_measure(*groups, *first, _STATUS, *after, *newer)


COST_COLUMNS = with_costs()


def group_column(key: str) -> Column:
    """The column for `usage_date`, `month` or a dimension."""
    label = {"usage_date": "Day", "month": "Month"}.get(key) or dimension(key).label
    return Column(key, label, blank="(none)", type=date if key == "usage_date" else str)


@dataclass(frozen=True)
class Costs:
    rows: list[Row]
    """The grouping's columns, then those of COST_COLUMNS."""
    days: list[SourceDay]
    """The status of each source on each day that the rows cover."""
    measure: Counting | None = None
    """The one that people asked to see and rank by."""

    @property
    def notes(self) -> list[str]:
        return [*describe_gaps(self.days), *difference_notes(self.rows)]

    def section(self, key: str, title: str, *groups: Column) -> Section:
        """The cost summed to these columns."""
        rows = self.regrouped([column.key for column in groups]).rows
        return Section(key, title, (*groups, *COST_COLUMNS), rows, measure=self.measure)

    def regrouped(self, group_by: Sequence[str]) -> "Costs":
        """Sum to a coarser grouping, without another query."""
        return _with_status(self.rows, self.days, group_by, self.measure)

    def with_gaps(self, group_by: Sequence[str]) -> "Costs":
        """Add a row for each period, source or vendor that is not complete, and has no cost rows to say so."""
        keys = [name for name in group_by if name in _FEED_KEYS]
        shown = set(_keys(self.rows, itemgetter, keys))
        unknown = dict.fromkeys((*group_by, *_SUMS))
        feeds = _with_status([], self.days, keys, self.measure).rows
        gaps = [
            unknown | row
            for key, row in zip(_keys(feeds, itemgetter, keys), feeds, strict=True)
            if row["status"] != "complete" and key not in shown
        ]
        return replace(self, rows=_in_order([*self.rows, *gaps], group_by, self.measure))

    def keeping(self, values: Sequence[str], group_by: Sequence[str]) -> "Costs":
        """Merge the last dimension's values that are not in `values` into one group, None, with their worst status."""
        last, days = group_by[-1], self.days
        rest: Row = {last: None}
        if last in _FEED_KEYS:
            days = [day if getattr(day, last) in values else day._replace(**rest) for day in days]
        rows = [row if row[last] in values else row | rest for row in self.rows]
        return replace(_with_status(rows, days, group_by, self.measure), days=self.days)


def cost_by(
    reader: Reader,
    project: Project,
    window: Window,
    group_by: Sequence[str],
    filters: Mapping[str, str] | None = None,
    *,
    keep: Sequence[str] = (),
    most_rows: int | None = None,
    days: list[SourceDay] | None = None,
    measure: Counting | None = None,
) -> Costs:
    """Group by `usage_date`, `month` or any of `Settings.groupable`. Filters are exact values of those dimensions.

    With `keep`, the last dimension's other values are merged into one group, None. More than `most_rows` groups are
    refused. To save a query, pass the `days` of an earlier result with the same window and filters.
    """
    filters = filters or {}
    expressions = _PERIODS | {name: name for name in project.settings.groupable}
    mart = smallest_table({*group_by, *filters} - _PERIODS.keys())
    # With no alias, a dimension that is not built yet fails as a missing column, which the reader explains.
    columns = [f"{_PERIODS[name]} as {name}" if name in _PERIODS else expressions[name] for name in group_by]
    columns.append(COST_SUMS)
    kept = {f"kept_{position}": value for position, value in enumerate(keep)}
    if kept:
        last = group_by[-1]
        columns[len(group_by) - 1] = f"case when {last} in (@{', @'.join(kept)}) then {last} end as {last}"
    conditions = [within("usage_date", window), *(f"{expressions[name]} = @is_{name}" for name in filters)]
    wanted = {f"is_{name}": value for name, value in filters.items()}
    grouping = f"group by {', '.join(str(n + 1) for n in range(len(group_by)))}" if group_by else ""
    periods = window.by_month() if "month" in group_by else [window]
    table = reader.table(mart, *periods, summed="usage_date" not in group_by)
    sql = f"select {', '.join(columns)} from {table} where {' and '.join(conditions)} {grouping}"
    rows = reader.query(f"{sql} limit {most_rows + 1}" if most_rows else sql, **wanted, **kept)
    if most_rows and len(rows) > most_rows:
        raise SettingsError(f"group_by: that gives more than {most_rows:,} rows. Ask for fewer days, or add a filter.")
    if days is None:
        days = [
            day
            for day in cost_days(reader, project, window)
            if filters.get("source", day.source) == day.source and filters.get("vendor", day.vendor) == day.vendor
        ]
    return Costs(rows, days, measure).keeping(keep, group_by) if keep else _with_status(rows, days, group_by, measure)


def _with_status(
    rows: Iterable[Row], days: list[SourceDay], group_by: Sequence[str], measure: Counting | None
) -> Costs:
    feed_keys = [name for name in group_by if name in _FEED_KEYS]
    behind: dict[tuple[Any, ...], list[SourceDay]] = defaultdict(list)
    for key, day in zip(_keys(days, attrgetter, feed_keys), days, strict=True):
        behind[key].append(day)
    statuses = {key: total_status(found) for key, found in behind.items()}

    groups: dict[tuple[Any, ...], Row] = {}
    known = [row for row in rows if row["cost_usd"] is not None]
    for key, row in zip(_keys(known, itemgetter, group_by), known, strict=True):
        if group := groups.get(key):
            for name in _SUMS:
                group[name] += row[name]
        else:
            groups[key] = {name: row[name] for name in (*group_by, *_SUMS)}
    if len(feed_keys) == len(group_by):
        for key in behind.keys() - groups.keys():
            sums = dict.fromkeys(_SUMS, ZERO if any(day.is_delivered for day in behind[key]) else None)
            groups[key] = dict(zip(group_by, key, strict=True)) | sums

    named = list(groups.values())
    for key, row in zip(_keys(named, itemgetter, feed_keys), named, strict=True):
        row["status"] = statuses.get(key, "complete")
    return Costs(_in_order(named, group_by, measure), days, measure)


def _in_order(rows: list[Row], group_by: Sequence[str], measure: Counting | None) -> list[Row]:
    # Sorts are stable, so the last one leads: by period, then the costliest first, then by name.
    for name in reversed(group_by):
        rows.sort(key=lambda row: str(row[name]))
    ranked_by = leading(measure).column
    rows.sort(key=lambda row: row[ranked_by] or 0, reverse=True)
    if periods := [name for name in group_by if name in _PERIODS]:
        rows.sort(key=itemgetter(*periods))
    return rows


def _keys(items: Sequence[Any], getter: Callable[[str], Any], names: Sequence[str]) -> Iterable[tuple[Any, ...]]:
    """Each item's values of `names`, taken column by column, which is several times quicker than item by item."""
    return zip(*(map(getter(name), items) for name in names), strict=True) if names else [()] * len(items)
