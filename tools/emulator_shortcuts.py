"""Work that bqemulator repeats, or does for features that we never use. Leaving it out changes no answer of ours.

Time travel, row access policies and views that are not made by SQL no longer work.
"""

import gc
import re
from collections.abc import Callable
from functools import cache
from unittest import mock

import pyarrow as pa
import sqlglot
from bqemulator.api import app
from bqemulator.api.routes import jobs, tabledata
from bqemulator.domain.result import Ok, Result
from bqemulator.jobs import executor
from bqemulator.scripting.ast import Script, SqlStmt
from bqemulator.sql import inner_query
from bqemulator.sql.translator import SQLTranslator
from bqemulator.storage import arrow_bridge
from bqemulator.versioning.snapshots import SnapshotManager
from fastapi import routing
from fastapi.dependencies import utils
from pyarrow import types
from sqlglot import exp
from sqlglot.dialects.bigquery import BigQuery
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.expressions import core
from sqlglot.generator import Generator
from statement_shapes import filled_in, shape_of

# Nearly all of a statement's nodes. None of the hundred rules rewrites one of these.
PLAIN = (exp.Identifier, exp.Column, exp.Literal, exp.Alias, exp.Predicate, exp.Connector, exp.Paren, exp.Null)
PLAIN += (exp.Case, exp.If, exp.Coalesce, exp.Sum, exp.Table, exp.TableAlias, exp.Select, exp.DataTypeParam)
WRITTEN_AS_BY_ARROW = (types.is_string, types.is_decimal, types.is_integer, types.is_date, types.is_boolean)
STATEMENT = re.compile(r"\s*(/\*[^*]*\*/)?\s*(select|with|merge|insert|delete|create or replace view)\s", re.IGNORECASE)

stock_parse_script = executor.parse_script
stock_parse = sqlglot.parse_one
stock_parse_anew = BigQuery.parse
stock_generate = BigQuery.generate
stock_generator = DuckDB.generator
stock_translate = SQLTranslator.translate
stock_rewrite_table_names = cache(executor.rewrite_table_refs)
stock_annotate = SQLTranslator._annotate_tree
stock_apply_rules = SQLTranslator._apply_first_matching_rule

trees: dict[str, exp.Expression] = {}
translations: dict[tuple, Result] = {}


def parse_script(sql: str) -> Script:
    """Each job begins here. bqemulator reads its text a character at a time, to see whether it is a script."""
    trees.clear()
    is_one_statement = STATEMENT.match(sql) and ";" not in sql.rstrip("; \n")
    return Script((SqlStmt(sql),)) if is_one_statement else stock_parse_script(sql)


def parse(sql: str, **options: object) -> exp.Expression:
    """Some twenty passes parse each statement, and few of them change it, so they share a tree."""
    if options != {"read": "bigquery"}:
        return stock_parse(sql, **options)
    if sql not in trees:
        trees[sql] = stock_parse(sql, **options)
    return trees[sql]


def parse_anew(dialect: BigQuery, sql: str, **options: object) -> list[exp.Expression | None]:
    """In search of `from t, t.array`, the parser copies each subquery once for every level around it."""
    with mock.patch.object(BigQuery.Parser, "SUPPORTS_IMPLICIT_UNNEST", False):
        statements = stock_parse_anew(dialect, sql, **options)
    joins = (join for statement in filter(None, statements) for join in statement.find_all(exp.Join))
    if any(isinstance(join.this, exp.Table) and join.this.db and not join.args.get("on") for join in joins):
        return stock_parse_anew(dialect, sql, **options)
    return statements


def generate(dialect: BigQuery, expression: exp.Expression, copy: bool = True, **options: object) -> str:
    """A pass that has changed a shared tree ends by writing it out."""
    changed = [sql for sql, tree in trees.items() if tree is expression]
    for sql in changed:
        del trees[sql]
    return stock_generate(dialect, expression, copy=copy and not changed, **options)


def copy_of(part: exp.Expression | dict | list) -> exp.Expression | dict | list:
    """In place of `deepcopy`, which is slow, and which a node's position and comments do not need."""
    return part.copy() if isinstance(part, dict | list) else part.__deepcopy__(None)


@cache
def duckdb_generator(**options: object) -> Generator:
    """Each new one parses fifteen templates."""
    return stock_generator(DuckDB(), **options)


def translate(translator: SQLTranslator, sql: str, *, schema: dict | None = None, **options: object) -> Result:
    shape, values = shape_of(sql)
    key = shape, repr(schema), repr(options)
    if key not in translations:
        translations[key] = stock_translate(translator, shape, schema=schema, **options)
    if isinstance(translations[key], Ok):
        return Ok(filled_in(translations[key].value, values))
    return stock_translate(translator, sql, schema=schema, **options)  # for an error in the statement's own words


def rewrite_table_names(sql: str, project: str) -> str:
    shape, values = shape_of(sql)
    return filled_in(stock_rewrite_table_names(shape, project), values)


def annotate(tree: exp.Expression, schema: dict) -> exp.Expression:
    """Only the rules for averages and quotients ask for types."""
    return stock_annotate(tree, schema) if tree.find(exp.Avg, exp.Div) else tree


def apply_rules(translator: SQLTranslator, node: exp.Expression, tree: exp.Expression) -> bool:
    return not isinstance(node, PLAIN) and stock_apply_rules(translator, node, tree)


def rows_to_rest(table: pa.Table, offset: int = 0, limit: int | None = None) -> list[dict]:
    table = table.slice(offset, limit)
    return [{"f": row} for row in zip(*map(cells, table.schema, table.columns), strict=True)]


def cells(field: pa.Field, column: pa.ChunkedArray) -> list[dict]:
    """bqemulator works out a column's format again for each of its cells."""
    if any(is_kind(field.type) for is_kind in WRITTEN_AS_BY_ARROW):
        return [{"v": value} for value in column.cast(pa.string()).to_pylist()]
    return [{"v": arrow_bridge._format_bq_value(value, field.type, field=field)} for value in column.to_pylist()]


async def call_at_once(function: Callable, /, *arguments: object, **options: object) -> object:
    """FastAPI would hand each plain function to a thread, though all of them share one connection to DuckDB."""
    return function(*arguments, **options)


def install() -> None:
    gc.freeze()
    gc.set_threshold(200_000)  # Syntax trees would otherwise set off a collection every moment.
    executor.parse_script, sqlglot.parse_one, BigQuery.generate = parse_script, parse, generate
    BigQuery.parse = parse_anew
    core.deepcopy, DuckDB.generator = copy_of, staticmethod(duckdb_generator)
    SQLTranslator._annotate_tree, SQLTranslator._apply_first_matching_rule = staticmethod(annotate), apply_rules
    SQLTranslator.translate, executor.rewrite_table_refs = translate, rewrite_table_names
    jobs.arrow_table_to_bq_rows = tabledata.arrow_table_to_bq_rows = rows_to_rest
    # This pastes each view into every statement that reads it, to be translated again. DuckDB has the views.
    inner_query.rewrite_for_row_access = lambda sql, **options: sql
    # This copies a whole table after each write.
    SnapshotManager.capture = lambda *arguments, **options: None
    app.MetricsMiddleware = app.AccessLogMiddleware = app.CorrelationIdMiddleware = lambda app, **options: app
    routing.run_in_threadpool = utils.run_in_threadpool = call_at_once
