"""Parsing a shape into its table scans, each with the filters that reach it through subqueries and CTEs."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

SCANNED = "__scanned__"
"""Stands for the scanned table in a filter's columns."""

_LITERAL = "7070707"
_TYPED_LITERAL = re.compile(r"(?i)\b(date|datetime|time|timestamp|json|(?:big)?(?:numeric|decimal)) ?\?")

# sqlglot warns with the text of each statement that it has no grammar for.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Scan:
    table: str
    """As the query names it, perhaps without its project."""
    filters: tuple[exp.Expr, ...]
    """Conditions that must all hold, from WHERE, ON and USING."""
    has_star: bool
    star_reaches_result: bool


@dataclass(frozen=True)
class Parsed:
    scans: tuple[Scan, ...]
    is_aggregate: bool
    """A SELECT whose every table is summed up before it reaches the result."""
    named_columns: frozenset[str]


@lru_cache(maxsize=64)
def parse(shape: str) -> Parsed | None:
    """None for SQL that sqlglot cannot read."""
    text = _TYPED_LITERAL.sub(rf"\1 '{_LITERAL}'", shape).replace("?", _LITERAL)
    try:
        statement = sqlglot.parse_one(text, read="bigquery")
        if isinstance(statement, exp.Command):
            return None
        flow = _Flow(traverse_scope(statement))
        tables = list(flow.tables())
        scans = tuple(flow.scan(scope, alias, table) for scope, alias, table in tables)
        is_aggregate = isinstance(statement, exp.Query) and bool(tables)
        is_aggregate = is_aggregate and all(flow.is_summed_up(scope) for scope, _, _ in tables)
    except (sqlglot.errors.SqlglotError, RecursionError, AttributeError, TypeError, ValueError):
        # Its function builders expect real literals, and fail in their own ways on ours.
        return None
    return Parsed(scans, is_aggregate, frozenset(column.name.lower() for column in statement.find_all(exp.Column)))


def shown(condition: exp.Expr) -> str:
    text = condition.sql("bigquery").replace(f"{SCANNED}.", "")
    return re.sub(rf"'?{_LITERAL}'?", "?", text)[:200]


class _Flow:
    """Which scopes read from which."""

    def __init__(self, scopes: list[Scope]) -> None:
        self._scopes = scopes
        self._readers: dict[int, list[tuple[Scope, str | None]]] = defaultdict(list)
        self._filters: dict[tuple[int, str | None], list[exp.Expr]] = {}
        for scope in scopes:
            for alias, (_, source) in scope.selected_sources.items():
                if isinstance(source, Scope):
                    self._readers[id(source)].append((scope, alias))
            for branch in scope.set_operation_scopes:
                self._readers[id(branch)].append((scope, None))

    def tables(self) -> Iterator[tuple[Scope, str, exp.Table]]:
        for scope in self._scopes:
            if isinstance(scope.expression, exp.Select):
                for alias, (_, source) in scope.selected_sources.items():
                    # `from orders, orders.items` reads an array, not a second table.
                    if isinstance(source, exp.Table) and source.name and source.db not in scope.selected_sources:
                        yield scope, alias, source

    def scan(self, scope: Scope, alias: str, table: exp.Table) -> Scan:
        name = ".".join(part.name for part in table.parts)
        return Scan(name, tuple(self.filters(scope, alias)), _has_star(scope, alias), self._keeps_star(scope, alias))

    def filters(self, scope: Scope, alias: str | None) -> list[exp.Expr]:
        """The filters on a scan. All outer ones are assumed pushed down, which errs on the side of no advice."""
        key = id(scope), alias
        if key not in self._filters:
            self._filters[key] = []  # a recursive CTE comes back here
            outer = [each for reader, name in self._readers[id(scope)] for each in self.filters(reader, name)]
            conditions = [*_conditions(scope), *(_in_own_terms(each, scope) for each in outer)]
            self._filters[key] = list(dict.fromkeys(_marked(each, alias) for each in conditions))
        return self._filters[key]

    def is_summed_up(self, scope: Scope) -> bool:
        select = scope.expression
        if isinstance(select, exp.Select):
            sums = (each for column in select.expressions for each in column.find_all(exp.AggFunc))
            if select.args.get("group") or any(each.find_ancestor(exp.Window, exp.Select) is select for each in sums):
                return True
        readers = self._readers[id(scope)]
        return bool(readers) and all(self.is_summed_up(reader) for reader, _ in readers)

    def _keeps_star(self, scope: Scope, alias: str | None) -> bool:
        if alias is not None and not _has_star(scope, alias):
            return False
        if alias is not None and scope.expression.args.get("distinct"):
            return True
        readers = self._readers[id(scope)]
        if not readers:
            return not scope.is_cte and not scope.expression.find_ancestor(exp.Select, exp.Exists, exp.Merge)
        return any(self._keeps_star(reader, name) for reader, name in readers)


def _has_star(scope: Scope, alias: str) -> bool:
    return any(
        isinstance(each, exp.Star) or (isinstance(each, exp.Column) and each.is_star and each.table == alias)
        for each in scope.expression.expressions
    )


def _conditions(scope: Scope) -> Iterator[exp.Expr]:
    arguments = scope.expression.args
    joins = arguments.get("joins") or []
    whole = [arguments["where"].this] if arguments.get("where") else []
    for condition in [*whole, *(join.args["on"] for join in joins if join.args.get("on"))]:
        inner = condition.unnest()
        yield from inner.flatten() if isinstance(inner, exp.And) else [inner]
    for column in (column for join in joins for column in join.args.get("using") or []):
        yield exp.column(column.name).eq(exp.column(column.name, "joined"))


def _marked(condition: exp.Expr, alias: str | None) -> exp.Expr:
    """The condition with the scanned table's columns marked. Unqualified ones are too, until its layout is known."""
    copy = condition.copy()
    for column in copy.find_all(exp.Column):
        if column.table.lower() in ("", (alias or "").lower()) and not column.find_ancestor(exp.Select):
            column.set("table", exp.to_identifier(SCANNED))
    return copy


def _in_own_terms(condition: exp.Expr, scope: Scope) -> exp.Expr:
    """Rewrites a filter on this scope's result as one on what the scope reads."""
    selected = {each.alias_or_name.lower(): each.unalias() for each in scope.expression.expressions}

    def inward(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        if node.table != SCANNED:
            return node if node.find_ancestor(exp.Select) else exp.column(node.name, "joined")
        return selected[node.name.lower()].copy() if node.name.lower() in selected else exp.column(node.name)

    return condition.transform(inward)
