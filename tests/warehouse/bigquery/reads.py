"""What a statement reads, judged from its text, since the emulator neither prunes nor bills.

This is stricter than BigQuery: a bound counts only in the select that names the table, compared with a constant.
"""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import sqlglot
from sqlglot import exp

from tests.warehouse.bigquery.tools import Query

_COMPARISONS = {
    exp.EQ: operator.eq,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}


@dataclass(frozen=True)
class Read:
    table: str
    day_column: str | None
    """None when the table has no partitions."""
    alias: str
    filter: exp.Expression
    values: dict[str, str]
    takes_every_column: bool
    outer: "Read | None" = None
    """The read of the view that this one lies in."""

    @property
    def is_bounded(self) -> bool:
        return not (self.day_column and (self.touches(date.min) or self.touches(date.max)))

    def touches(self, day: date) -> bool:
        """Whether the day's partition has to be opened."""
        return self._admits(day, self.filter) and (self.outer is None or self.outer.touches(day))

    def through(self, view: "Read") -> "Read":
        """Our views pass their day column on unchanged, so a bound on the view reaches the table."""
        return replace(self, outer=replace(view, day_column=self.day_column))

    def _admits(self, day: date, test: exp.Expression) -> bool:
        """A test that we can't judge rules nothing out."""
        test = test.unnest()
        if isinstance(test, exp.Boolean):
            return test.this
        if isinstance(test, exp.And | exp.Or):
            return (all if isinstance(test, exp.And) else any)(self._admits(day, part) for part in test.flatten())
        if not self._is_day_column(test.this):
            return True
        if isinstance(test, exp.Between):
            low, high = self._constant(test.args["low"]), self._constant(test.args["high"])
            return (low or day) <= day <= (high or day)
        if isinstance(test, exp.In) and test.expressions:
            return any(self._constant(each) in (day, None) for each in test.expressions)
        if type(test) in _COMPARISONS and (constant := self._constant(test.expression)):
            return _COMPARISONS[type(test)](day, constant)
        return True

    def _is_day_column(self, node) -> bool:
        return isinstance(node, exp.Column) and node.name == self.day_column and node.table in ("", self.alias)

    def _constant(self, node: exp.Expression) -> date | None:
        if isinstance(node, exp.Parameter):
            return date.fromisoformat(self.values[node.name])
        literal = node.this if isinstance(node, exp.Cast) else node
        return date.fromisoformat(literal.name) if literal.is_string else None


@cache
def parsed(sql: str) -> exp.Expression:
    return sqlglot.parse_one(sql, read="bigquery")


def table_id(table: exp.Table) -> str:
    return f"{table.catalog}.{table.db}.{table.name}"


def _reads(query: Query) -> list[Read]:
    """Every mention of a stored table or view that opens it, which includes the target of a MERGE or DELETE."""
    if not query.tables:
        return []
    found = []
    for table in parsed(query.sql).find_all(exp.Table):
        reader = table.find_ancestor(exp.Select, exp.Merge, exp.Delete, exp.Update)
        if reader and (stored := query.tables.get(table_id(table))) is not None:
            found.append(
                Read(
                    table=table_id(table),
                    day_column=stored.get("timePartitioning", {}).get("field"),
                    alias=table.alias_or_name,
                    filter=exp.and_(exp.true(), *_filters(reader, table)),
                    values=query.values,
                    takes_every_column=any(
                        column.is_star and column.text("table") in ("", table.alias_or_name)
                        for column in reader.expressions
                    ),
                )
            )
    return found


def _filters(reader: exp.Expression, table: exp.Table) -> Iterator[exp.Expression]:
    if isinstance(reader, exp.Merge):
        # A clause for unmatched target rows sees the rows that ON leaves out.
        unmatched = [when for when in reader.args["whens"].expressions if when.args.get("source")]
        if table is reader.this:
            yield exp.or_(reader.args["on"], *(when.args.get("condition") or exp.true() for when in unmatched))
        return
    if where := reader.args.get("where"):
        yield where.this
    for join in reader.args.get("joins", ()):
        # An outer join keeps every row of its outer side, whatever ON says.
        if join.args.get("on") and (not join.side or (join.side == "LEFT" and join.this is table)):
            yield join.args["on"]


def with_reads(queries: Iterable[Query]) -> Iterator[tuple[Query, list[Read]]]:
    """Each query with the tables that it opens, following the views that earlier ones defined."""
    views: dict[str, list[Read]] = {}
    for query in queries:
        found = []
        for read in _reads(query):
            found += [inner.through(read) for inner in views[read.table]] if read.table in views else [read]
        if query.tables and isinstance(statement := parsed(query.sql), exp.Create) and statement.kind == "VIEW":
            views[table_id(statement.this)], found = found, []
        yield query, found


def faults(queries: Iterable[Query], byte_cap: int) -> set[str]:
    """The cost guards that the queries lack."""
    found = set()
    for query, reads in with_reads(queries):
        lacks = []
        if query.maximum_bytes_billed != byte_cap:
            lacks.append("no byte cap")
        if query.labels.get("app") != "billing-assets" or "component" not in query.labels:
            lacks.append("no labels")
        for read in reads:
            name = read.table.split(".")[-1]
            if not read.is_bounded:
                lacks.append(f"no constant bound on {name}.{read.day_column}")
            if read.takes_every_column or (read.outer and read.outer.takes_every_column):
                lacks.append(f"select * from {name}")
        found |= {f"{lack} in {query.labels.get('node') or ' '.join(query.sql.split())}" for lack in lacks}
    return found
