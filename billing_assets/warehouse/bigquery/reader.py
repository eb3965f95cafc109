"""Queries on BigQuery, each with the byte cap and our labels."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
from google.api_core.client_options import ClientOptions
from google.api_core.exceptions import GoogleAPIError, NotFound
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery
from google.cloud.bigquery.table import RowIterator

from billing_assets.config.warehouse import WarehouseSettings
from billing_assets.core.days import Window
from billing_assets.core.errors import NothingBuiltError, WarehouseError
from billing_assets.warehouse.bigquery.byte_cap import QUERY_LABELS, explain_byte_cap
from billing_assets.warehouse.bigquery.deadlines import JOB_SECONDS, limit_requests
from billing_assets.warehouse.bigquery.submit import PATIENCE, run_job
from billing_assets.warehouse.dialect import BIGQUERY
from billing_assets.warehouse.interface import Parameter, Row, Size
from billing_assets.warehouse.tables.schema import DATASETS, Table

# In order: a bool is also an int, and a datetime also a date.
_PARAMETER_TYPES = {
    bool: "BOOL",
    int: "INT64",
    str: "STRING",
    Decimal: "NUMERIC",
    datetime: "TIMESTAMP",
    date: "DATE",
}


@contextmanager
def explained(settings: WarehouseSettings) -> Iterator[None]:
    try:
        yield
    except GoogleAuthError as error:
        raise WarehouseError(
            "Google credentials are missing or expired. Run `gcloud auth application-default login`, "
            f"or run as a service account. ({type(error).__name__})"
        ) from error
    except (GoogleAPIError, OSError) as error:
        if "Project was not passed" in str(error):
            raise WarehouseError("The Google credentials name no project. Set `warehouse.project`.") from error
        raise WarehouseError(f"BigQuery: {explain_byte_cap(str(error), settings)}") from error


def make_client(settings: WarehouseSettings, project: str | None = None) -> bigquery.Client:
    """Uses application default credentials, except on an emulator, where none are looked up."""
    with explained(settings):
        return bigquery.Client(
            project=project or settings.project,
            credentials=AnonymousCredentials() if settings.is_emulator else None,  # type: ignore[no-untyped-call]
            client_options=ClientOptions(api_endpoint=settings.api_endpoint),
        )


class BigQueryReader:
    dialect = BIGQUERY
    sees_untested_rows = True

    def __init__(self, client: bigquery.Client, settings: WarehouseSettings, location: str | None) -> None:
        """With no location, BigQuery runs each query where its tables are."""
        limit_requests(client)
        self.client = client
        self.settings = settings
        self.location = location

    def table_id(self, table: Table | str) -> str:
        name = table if isinstance(table, str) else table.name
        return f"{self.client.project}.{self.settings.dataset_prefix}{name}"

    def table(self, table: Table | str, *periods: Window, summed: bool = False) -> str:
        return quoted(self.table_id(table))

    def query(self, sql: str, **parameters: Parameter) -> list[Row]:
        with explained(self.settings):
            return _as_dicts(self.run(sql, parameters))

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        with explained(self.settings):
            yield from self.run(sql, {}).to_arrow_iterable()

    def read_whole(self, table: Table) -> list[Row]:
        """Every row of a small table. Unlike a query, this is free."""
        with explained(self.settings), self._expecting_our_tables():
            return _as_dicts(self.client.list_rows(self.table_id(table), **PATIENCE))

    def size_of(self, table: Table) -> Size:
        with explained(self.settings), self._expecting_our_tables():
            found = self.client.get_table(self.table_id(table), **PATIENCE)
        return Size(found.num_rows or 0, found.num_bytes or 0)

    def dry_run(self, sql: str) -> bigquery.QueryJob:
        """What BigQuery would do. It is free."""
        config = self._config({}, JOB_SECONDS)
        config.dry_run = True
        with self._expecting_our_tables():
            return self.client.query(sql, config, location=self.location, job_retry=None, **PATIENCE)

    def run(self, sql: str, parameters: dict[str, Parameter], seconds: int = JOB_SECONDS) -> RowIterator:
        config = self._config(parameters, seconds)

        def submit(job_id: str) -> bigquery.QueryJob:
            return self.client.query(sql, config, job_id, location=self.location, job_retry=None, **PATIENCE)

        with self._expecting_our_tables():
            rows: RowIterator = run_job(self.client, self.location, submit)
        return rows

    def _config(self, parameters: dict[str, Parameter], seconds: int) -> bigquery.QueryJobConfig:
        return bigquery.QueryJobConfig(
            maximum_bytes_billed=self.settings.maximum_bytes_billed,
            job_timeout_ms=seconds * 1000,
            labels={**QUERY_LABELS, "component": "python"},
            query_parameters=[_parameter(name, value) for name, value in parameters.items()],
        )

    @contextmanager
    def _expecting_our_tables(self) -> Iterator[None]:
        try:
            yield
        except NotFound as error:
            ours = rf"{re.escape(self.client.project)}[:.]{self.settings.dataset_prefix}({'|'.join(DATASETS)})\b"
            if re.search(ours, str(error)):
                raise NothingBuiltError from error
            raise


def quoted(table_id: str) -> str:
    """`project.dataset.table` as a SQL name. A domain-scoped project id holds dots of its own."""
    return ".".join(f"`{part}`" for part in table_id.rsplit(".", 2))


def _as_dicts(rows: RowIterator) -> list[Row]:
    """`Row.items` would deep-copy every value."""
    return [{name: row.get(name) for name in row.keys()} for row in rows]  # noqa: SIM118


def _parameter(name: str, value: Parameter) -> bigquery.ScalarQueryParameter:
    kind = next(kind for python_type, kind in _PARAMETER_TYPES.items() if isinstance(value, python_type))
    return bigquery.ScalarQueryParameter(name, kind, value)
