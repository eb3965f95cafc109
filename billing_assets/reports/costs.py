"""Cost by any grouping, each total with how far it can be trusted."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from operator import attrgetter, itemgetter
from typing import Any

from billing_assets.analysis.completeness.days import SourceDay, TotalStatus, cost_days, days_by, total_status
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.slicing import NONE, filter_sql, mart_with, value_sql
from billing_assets.core.cost_model import MEASURES, REPORTED_MEASURES, Counting, dimension, label_key
from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.reports.measures import PART_MONTH, difference_notes, in_every_measure, key_in, leading
from billing_assets.reports.report import Column, Section
from billing_assets.reports.values import check_dimensions, check_label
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


def cost_columns(*groups: Column) -> tuple[Column, ...]:
    """The columns of `Costs` in this grouping. Rows by month say which months are cut short."""
    by_month = any(column.key == "month" for column in groups)
    return (*groups, *COST_COLUMNS, *([PART_MONTH] if by_month else []))


def group_column(key: str) -> Column:
    """The column for `usage_date`, `month`, a dimension or `label:KEY`."""
    label = {"usage_date": "Day", "month": "Month"}.get(key) or dimension(key).label
    return Column(key, label, blank=NONE, type=date if key == "usage_date" else str)


@dataclass(frozen=True)
class Costs:
    rows: list[Row]
    """With the keys of `cost_columns`."""
    days: list[SourceDay]
    """The status of each source on each day that the rows cover."""
    measure: Counting | None = None
    """The one that people asked to see and rank by."""
    window: Window | None = None
    """The days that were read. Without it, no month is marked as a part."""
    filtered_by: Collection[str] = ()
    """These dimensions bear on the status of every grouping."""

    @property
    def notes(self) -> list[str]:
        return [*describe_gaps(self.days), *difference_notes(self.rows)]

    def section(self, key: str, title: str, *groups: Column) -> Section:
        """The cost summed to these columns."""
        rows = self.regrouped([column.key for column in groups]).rows
        return Section(key, title, cost_columns(*groups), rows, measure=self.measure)

    def regrouped(self, group_by: Sequence[str]) -> "Costs":
        """Sum to a coarser grouping, without another query."""
        return _with_status(self, group_by)

    def with_gaps(self, group_by: Sequence[str]) -> "Costs":
        """Add a row for each period, source or vendor that is not complete, and has no cost rows to say so."""
        keys = [name for name in group_by if name in _FEED_KEYS]
        shown = set(_keys(self.rows, itemgetter, keys))
        unknown = dict.fromkeys((*group_by, *_SUMS))
        feeds = replace(self, rows=[]).regrouped(keys).rows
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
        return replace(replace(self, rows=rows, days=days).regrouped(group_by), days=self.days)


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
    """Group by `usage_date`, `month`, any of `Settings.groupable` or `label:KEY`. Filters are exact values of those.

    Pass a user's filters through `stored_filters` first. A label that has never existed is refused.
    With `keep`, the last dimension's other values are merged into one group, None. More than `most_rows` groups are
    refused. To save a query, pass the `days` of an earlier result with the same window, filters and dimensions.
    """
    filters = filters or {}
    dimensions = [name for name in group_by if name not in _PERIODS]
    check_dimensions(project, [*dimensions, *filters])
    expressions = [_PERIODS.get(name) or value_sql(reader.dialect, name) for name in group_by]
    kept = {f"kept_{position}": value for position, value in enumerate(keep)}
    if kept:
        expressions[-1] = f"case when {expressions[-1]} in (@{', @'.join(kept)}) then {expressions[-1]} end"
    # A label's key is outside text, and so is no name for a column.
    aliases = {name: f"_label_{n}" if label_key(name) else name for n, name in enumerate(group_by)}
    # With no alias, a dimension that is not built yet fails as a missing column, which the reader explains.
    columns = [
        sql if sql == alias else f"{sql} as {alias}" for sql, alias in zip(expressions, aliases.values(), strict=True)
    ]
    conditions, wanted = filter_sql(reader.dialect, filters)
    grouping = f"group by {', '.join(str(n + 1) for n in range(len(group_by)))}" if group_by else ""
    periods = window.by_month() if "month" in group_by else [window]
    table = reader.table(mart_with([*dimensions, *filters]), *periods, summed="usage_date" not in group_by)
    where = " and ".join([within("usage_date", window), *conditions])
    sql = f"select {', '.join([*columns, COST_SUMS])} from {table} where {where} {grouping}"
    rows = reader.query(f"{sql} limit {most_rows + 1}" if most_rows else sql, **wanted, **kept)
    if most_rows and len(rows) > most_rows:
        raise SettingsError(f"group_by: that gives more than {most_rows:,} rows. Ask for fewer days, or add a filter.")
    for name in filter(label_key, group_by):
        rows = [row | {name: row[aliases[name]]} for row in rows]
        if all(row[name] is None for row in rows):
            check_label(reader, project, name)
    if days is None:
        days = [
            day
            for day in cost_days(reader, project, window, by=[*dimensions, *filters])
            if filters.get("source", day.source) == day.source and filters.get("vendor", day.vendor) == day.vendor
        ]
    found = Costs(rows, days, measure, window & project.history, tuple(filters))
    return found.keeping(keep, group_by) if keep else found.regrouped(group_by)


def part_months(window: Window) -> dict[str, Window]:
    """The months that the window cuts short, each with the days of it that are left."""
    return {f"{days.start:%Y-%m}": days for days in window.by_month() if days != Window.month_of(days.start)}


def _with_status(costs: Costs, group_by: Sequence[str]) -> Costs:
    rows, days = costs.rows, days_by(costs.days, [*group_by, *costs.filtered_by])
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
    if "month" in group_by:
        parts = {month: str(part) for month, part in part_months(costs.window).items()} if costs.window else {}
        for row in named:
            row[PART_MONTH.key] = parts.get(row["month"])
    return replace(costs, rows=_in_order(named, group_by, costs.measure))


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
