"""Naming the current loads of a raw table with constants.

Raw tables keep superseded loads, and are clustered by source and load. BigQuery skips their blocks only for a
filter on constants: a join with the ledger gives the right rows, but is billed for all of them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from billing_assets.core.days import Window, runs_of
from billing_assets.warehouse.dialect import Dialect, day_literal, within
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.stored_format import current_loads_sql

# A view's SQL may have 256,000 characters, and a staging view reads up to two raw tables.
_LONGEST_FILTER = 100_000


@dataclass(frozen=True)
class CurrentLoad:
    """Consecutive days on which some of a load's rows count. A later load often supersedes its other days."""

    source: str
    load_id: str
    days: Window

    def sql(self, dialect: Dialect) -> str:
        """A test on the raw table, which must be aliased `stored`."""
        return (
            f"(stored.source = {dialect.text(self.source)} and stored.load_id = {dialect.text(self.load_id)} "
            f"and {within('stored.usage_date', self.days)})"
        )


def read_current_loads(reader: Reader, window: Window) -> dict[str, list[CurrentLoad]]:
    """By the raw table's short name."""
    days: dict[tuple[str, str, str], list[date]] = defaultdict(list)
    for row in reader.query(
        "select distinct raw_table, source, load_id, usage_date "
        f"from ({current_loads_sql(reader, within('usage_date', window))}) as loads where row_count > 0"
    ):
        days[row["raw_table"], row["source"], row["load_id"]].append(row["usage_date"])
    loads: dict[str, list[CurrentLoad]] = defaultdict(list)
    for (table, source, load_id), held in sorted(days.items()):
        loads[table] += [CurrentLoad(source, load_id, run) for run in runs_of(held)]
    return loads


def load_filter(dialect: Dialect, loads: Iterable[CurrentLoad], window: Window) -> str:
    """A test that every row of the window's current loads passes. So do all days that it has no room to name."""
    terms: list[str] = []
    named_from, length = window.start, 0
    for load in sorted(loads, key=lambda load: load.days.end, reverse=True):
        term = f" or {load.sql(dialect)}"
        if (length := length + len(term)) > _LONGEST_FILTER:
            named_from = load.days.end
            break
        terms.append(term)
    return f"stored.usage_date < {day_literal(named_from)}{''.join(terms)}"


def read_load_filters(reader: Reader, tables: Sequence[str], window: Window) -> dict[str, str]:
    loads = read_current_loads(reader, window)
    return {table: load_filter(reader.dialect, loads.get(table, ()), window) for table in tables}
