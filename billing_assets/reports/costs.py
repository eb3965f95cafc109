"""Cost by any grouping, each total with how far it can be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from billing_assets.completeness import SourceDay, cost_days, describe_gaps, total_status
from billing_assets.errors import SettingsError
from billing_assets.money import ZERO
from billing_assets.project import Project
from billing_assets.reports.report import Column
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.window import Window

_COARSE = ("source", "vendor", "env", "app", "service", "service_category", "charge_category", "cost_basis")
DIMENSIONS = (*_COARSE, "project", "sku", "resource_id")
_EXPRESSIONS = {
    "usage_date": "usage_date",
    "month": "substr(cast(usage_date as string), 1, 7)",
    **{name: name for name in DIMENSIONS},
}
_SUMS = ("cost_usd", "gross_cost_usd", "estimated_cost_usd")
# What a delivery is known by. Grouped by these alone, a group can be $0 or unknown without any cost rows.
_FEED_KEYS = ("usage_date", "month", "source", "vendor")

COST_COLUMNS = (
    Column("cost_usd", "Cost", "money", blank="unknown"),
    Column("gross_cost_usd", "Before credits", "money", in_table=False),
    Column("estimated_cost_usd", "Of which estimated", "money"),
    Column("status", "Status"),
)


@dataclass(frozen=True)
class Costs:
    rows: list[Row]
    """The grouping's columns, then `cost_usd`, `gross_cost_usd`, `estimated_cost_usd` and `status`."""
    days: list[SourceDay]
    """The deliveries that the rows rest on."""

    @property
    def notes(self) -> list[str]:
        return describe_gaps(self.days)

    def regrouped(self, group_by: Sequence[str]) -> "Costs":
        """Sum to a coarser grouping, without another query."""
        return _with_status(self.rows, self.days, group_by)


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
) -> Costs:
    """Group by `usage_date`, `month` or any of DIMENSIONS. Filters are exact values of DIMENSIONS.

    With `keep`, every other value of the last grouping becomes None. More than `most_rows` groups are refused.
    `days` spares reading the deliveries again, and are those of another `Costs` with this window and these filters.
    """
    filters = filters or {}
    is_coarse = all(name in (*_COARSE, *_FEED_KEYS) for name in (*group_by, *filters))
    mart = "billing_marts.daily_cost_by_app_service" if is_coarse else "billing_marts.daily_cost_detail"
    columns = [f"{_EXPRESSIONS[name]} as {name}" for name in group_by] + [f"sum({name}) as {name}" for name in _SUMS]
    kept = {f"kept_{position}": value for position, value in enumerate(keep)}
    if kept:
        last = group_by[-1]
        columns[len(group_by) - 1] = f"case when {last} in (@{', @'.join(kept)}) then {last} end as {last}"
    conditions = [within("usage_date", window), *(f"{_EXPRESSIONS[name]} = @{name}" for name in filters)]
    grouping = f"group by {', '.join(str(n + 1) for n in range(len(group_by)))}" if group_by else ""
    table = reader.table(mart, window, summed="usage_date" not in group_by)
    sql = f"select {', '.join(columns)} from {table} where {' and '.join(conditions)} {grouping}"
    rows = reader.query(f"{sql} limit {most_rows + 1}" if most_rows else sql, **filters, **kept)
    if most_rows and len(rows) > most_rows:
        raise SettingsError(f"group_by: that gives more than {most_rows:,} rows. Ask for fewer days, or add a filter.")
    if days is None:
        days = [
            day
            for day in cost_days(reader, project, window)
            if filters.get("source", day.source) == day.source and filters.get("vendor", day.vendor) == day.vendor
        ]
    return _with_status(rows, days, group_by)


def _with_status(rows: Iterable[Row], days: list[SourceDay], group_by: Sequence[str]) -> Costs:
    feed_keys = [name for name in group_by if name in _FEED_KEYS]
    behind: dict[tuple[Any, ...], list[SourceDay]] = defaultdict(list)
    for day in days:
        behind[tuple([getattr(day, name) for name in feed_keys])].append(day)
    statuses = {key: total_status(found) for key, found in behind.items()}

    groups: dict[tuple[Any, ...], Row] = {}
    for row in rows:
        if row["cost_usd"] is not None:
            key = tuple([row[name] for name in group_by])
            earlier = groups.get(key)
            groups[key] = {name: row[name] + earlier[name] if earlier else row[name] for name in _SUMS}
    if len(feed_keys) == len(group_by):
        for key in behind.keys() - groups.keys():
            groups[key] = dict.fromkeys(_SUMS, ZERO if any(day.is_delivered for day in behind[key]) else None)

    named = [dict(zip(group_by, key, strict=True)) | sums for key, sums in groups.items()]
    for row in named:
        row["status"] = statuses.get(tuple([row[name] for name in feed_keys]), "complete")
    periods = [name for name in group_by if name in ("usage_date", "month")]
    named.sort(key=lambda row: ([row[n] for n in periods], -(row["cost_usd"] or 0), [str(row[n]) for n in group_by]))
    return Costs(named, days)
