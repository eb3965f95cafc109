"""A query on BigQuery, whose credentials can write and read far more than the query may.

What is sent is written anew from the tree that was checked, and BigQuery first says in a dry run what it would do.
"""

from collections.abc import Collection, Mapping
from itertools import islice

from google.api_core.exceptions import BadRequest, GoogleAPICallError
from google.cloud import bigquery
from sqlglot import ErrorLevel, UnsupportedError, exp

from billing_assets.config.warehouse import WarehouseSettings
from billing_assets.core.deadline import DeadlineError, call_within
from billing_assets.warehouse.ad_hoc.result import (
    MOST_BYTES,
    SECONDS,
    QueryError,
    Result,
    TooLargeError,
    TooSlowError,
)
from billing_assets.warehouse.ad_hoc.statement import Statement
from billing_assets.warehouse.bigquery.byte_cap import explain_byte_cap, is_over_byte_cap
from billing_assets.warehouse.bigquery.reader import BigQueryReader, explained


def run(
    client: bigquery.Client,
    settings: WarehouseSettings,
    statement: Statement,
    bounds: Mapping[str, str],
    most_rows: int,
) -> Result:
    """`bounds` gives each table that it reads, with the condition that its rows meet."""
    reader = BigQueryReader(client, settings, settings.location)
    sql = _resolved(reader, statement, bounds)

    def ask() -> Result:
        _check(reader.dry_run(sql), [reader.table_id(name) for name in bounds])
        found = reader.run(sql, {}, seconds=SECONDS)
        rows, size = [], 0
        for row in islice(found, most_rows):
            rows.append(row.values())
            if (size := size + len(repr(rows[-1]))) > MOST_BYTES:
                raise TooLargeError
        return Result([field.name for field in found.schema], rows)

    with explained(settings):
        try:
            return call_within(SECONDS, ask)
        except DeadlineError:
            raise TooSlowError(SECONDS) from None
        except GoogleAPICallError as error:
            said = error.errors[0]["message"] if error.errors else error.message
            if is_over_byte_cap(said):
                advice = explain_byte_cap(said, settings)
                raise QueryError(f"Filter on usage_date or as_of_date, or select fewer columns: {advice}") from error
            if isinstance(error, BadRequest):
                raise QueryError(f"BigQuery: {said}") from error
            raise


def _resolved(reader: BigQueryReader, statement: Statement, bounds: Mapping[str, str]) -> str:
    """Each table gets its project and prefix, and a mart the partition filter that it demands."""
    for table, name in statement.references:
        rows = exp.select("*").from_(reader.table(name), dialect="bigquery").where(bounds[name], dialect="bigquery")
        around = {key: value for key, value in table.args.items() if key in ("joins", "pivots", "sample")}
        if table.args.get("version"):
            raise QueryError("FOR SYSTEM_TIME cannot be used: only the tables as they are now can be read.")
        alias = table.args.get("alias") or exp.TableAlias(this=exp.to_identifier(table.name))
        table.replace(exp.Subquery(this=rows, alias=alias, **around))
    try:
        # By default, what cannot be written is left out, and the query would answer another question.
        return statement.tree.sql("bigquery", comments=False, unsupported_level=ErrorLevel.IMMEDIATE)
    except UnsupportedError as error:
        raise QueryError(f"The query cannot be sent to BigQuery as it is written: {error}") from None


def _check(plan: bigquery.QueryJob, table_ids: Collection[str]) -> None:
    if plan.statement_type != "SELECT":
        raise QueryError(f"Only one SELECT can be run, and BigQuery takes this for {plan.statement_type}.")
    if others := [str(table) for table in plan.referenced_tables if str(table) not in table_ids]:
        raise QueryError(f"The query would read {others[0]}. Only billing_marts and ops can be read.")
    # The client has no property for these.
    if routines := plan._properties["statistics"]["query"].get("referencedRoutines"):
        raise QueryError(f"{routines[0]['routineId']}() cannot be called: only BigQuery's plain functions can.")
