"""What each slice will hold once this run is committed, and the query for those rows."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date

from billing_assets.connector.delivery import Slice
from billing_assets.connector.exports.layout import Layout
from billing_assets.connector.exports.summary import Group, content_hash, grouped, stated_totals, summarize
from billing_assets.connector.files.queries import FileQuery
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext
from billing_assets.warehouse.arrow import arrow_schema
from billing_assets.warehouse.dialect import DUCKDB, day_literal
from billing_assets.warehouse.interface import Rows, Select
from billing_assets.warehouse.stored_format import current_loads_sql

Key = tuple[date, str]
"""A day and a scope."""


class Draft:
    def __init__(self, reader: FileReader, layout: Layout, source: str, context: FetchContext) -> None:
        self.reader, self.layout, self._source, self._context = reader, layout, source, context
        self.stored = {(part.usage_date, part.scope): part for part in context.history[layout.table.name]}
        self.vendors = {key: part.vendor for key, part in self.stored.items()}
        self.groups: dict[Key, list[Group]] = {}
        """Only for the slices that were recalled or changed."""
        self.scopes: dict[Group, str] = {}
        self.days: dict[str, set[date]] = defaultdict(set)
        for day, scope in self.stored:
            self.days[scope].add(day)

    def recall(self, keys: Iterable[Key], arrivals: Iterable[Sequence[Group]] = ()) -> None:
        """Read stored slices back. One that equals a day of the arrivals needs no reading, and most do."""
        twins = {
            (day, content_hash(same)): same
            for groups in arrivals
            for (day, _), same in grouped(groups, lambda group: (group.day, group.vendor)).items()
        }
        unread = []
        for key in sorted(set(keys) - set(self.groups)):
            if twin := twins.pop((key[0], self.stored[key].content_hash), None):
                self.add(key[1], twin)
            elif self.stored[key].row_count:
                unread.append(key)
        if unread:
            for group in summarize(self.reader, self.layout, FileQuery(self._copy_stored(unread))):
                self.add(str(group.scope), [group])

    def held_in(self, scope: str) -> list[Group]:
        return [group for day in sorted(self.days[scope]) for group in self.groups.get((day, scope), ())]

    def add(self, scope: str, groups: Iterable[Group]) -> None:
        for group in groups:
            self.groups.setdefault((group.day, scope), []).append(group)
            self.vendors[group.day, scope], self.scopes[group] = group.vendor, scope
            self.days[scope].add(group.day)

    def remove(self, groups: Iterable[Group]) -> None:
        for group in groups:
            self.groups[group.day, self.scopes.pop(group)].remove(group)

    def clear(self, scopes: Iterable[str], days: Collection[date]) -> None:
        for scope in scopes:
            for day in self.days[scope].intersection(days):
                self.remove(list(self.groups.setdefault((day, scope), [])))

    def slices(self) -> list[Slice]:
        """Every slice. Whether it proves its day is still as stored."""
        slices = dict(self.stored)
        for (day, scope), groups in self.groups.items():
            if groups or (day, scope) in self.stored:
                blank = Slice(day, self.vendors[day, scope], "", 0, False, scope)
                slices[day, scope] = replace(
                    slices.get((day, scope), blank),
                    content_hash=content_hash(groups),
                    row_count=sum(group.row_count for group in groups),
                    stated=stated_totals(groups),
                    prepaid_until=max((each.prepaid_until for each in groups if each.prepaid_until), default=None),
                )
        return list(slices.values())

    def rows(self, wanted: Collection[Key]) -> Rows | Select:
        changed = {
            key: groups
            for key, groups in self.groups.items()
            if groups and key in wanted
            if key not in self.stored or self.stored[key].content_hash != content_hash(groups)
        }
        return Select(self.select(changed), DUCKDB) if changed else ()

    def select(self, slices: Mapping[Key, Sequence[Group]]) -> str:
        picks = [
            (group.id, scope, _first_id(scope, position))
            for (_, scope), groups in slices.items()
            for position, same in enumerate(grouped(groups, lambda group: (group.query, group.file)).values())
            for group in same
        ]
        table = self.reader.keep_values(picks, group_id="ubigint", new_scope="varchar", first_id="bigint")
        found = self.reader.together(group.query for groups in slices.values() for group in groups)
        return (
            f"select {', '.join(self.layout.content)}, file, group_id, key_day as usage_date, new_scope as scope, "
            f"first_id + file_row as line_id from ({found}) as found inner join {table} as picks using (group_id)"
        )

    def _copy_stored(self, keys: Sequence[Key]) -> str:
        table = self.layout.table
        with self._context.warehouse() as warehouse:
            text = warehouse.dialect.text
            # Each day by name, since BigQuery would bill for all those between them.
            days = ", ".join(sorted({day_literal(day) for day, _ in keys}))
            mine = f"source = {text(self._source)} and usage_date in ({days})"
            wanted = ", ".join(text(f"{day} {scope}") for day, scope in keys)
            ledger = f"raw_table = '{table.short_name}' and {mine}"
            ledger += f" and concat(cast(usage_date as string), ' ', scope) in ({wanted})"
            # Constants, since a join would not let BigQuery skip the rows of superseded loads.
            loads = warehouse.query(f"select usage_date, scope, load_id from ({current_loads_sql(warehouse, ledger)})")
            ids = ", ".join(sorted({text(load["load_id"]) for load in loads}))
            slices = ", ".join(text(f"{load['usage_date']} {load['scope']} {load['load_id']}") for load in loads)
            sql = (
                f"select {', '.join(table.columns)} from {warehouse.table(table)} where {mine} and load_id in ({ids}) "
                f"and concat(cast(usage_date as string), ' ', scope, ' ', load_id) in ({slices})"
            )
            copy = self.reader.keep_batches(warehouse.batches(sql), arrow_schema(table))
        typed = ", ".join(
            f"cast({name} as {DUCKDB.type(table.columns[name])}) as {name}" for name in self.layout.content
        )
        # Hashed, so that adding a first id stays within 64 bits however often a row is carried over.
        return f"select {typed}, file, scope, cast(hash(scope, line_id) >> 3 as bigint) as file_row from {copy}"


def _first_id(scope: str, position: int) -> int:
    """Each scope and file numbers its rows from a far-off point of its own, so ids are unique across a day."""
    return int.from_bytes(hashlib.sha256(f"{position} {scope}".encode()).digest()[:8]) >> 2
