"""A BigQuery table of invoices, fetched as a file. Only the mapped columns leave BigQuery."""

from datetime import date
from functools import partial
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from google.cloud import bigquery

from billing_assets.connector.files.listing import DataFile
from billing_assets.connector.source import FetchContext
from billing_assets.connector.table_values import INGESTION_TIME, Value, find_value
from billing_assets.core.days import Window
from billing_assets.vendors.revenue.options import Origin
from billing_assets.warehouse.bigquery.reader import explained, quoted
from billing_assets.warehouse.bigquery.submit import PATIENCE

_EVER = Window(date(1970, 1, 1), date(2200, 1, 1))


def table_as_file(origin: Origin, context: FetchContext) -> DataFile:
    """Its stamp is always new: an invoice of any age can be voided, and a view does not say when it changed."""
    return DataFile(str(origin.table), context.now, 0, uuid4().hex, partial(_fetch, origin, context, uuid4().hex))


def _fetch(origin: Origin, context: FetchContext, file_name: str) -> Path:
    name, path = str(origin.table), context.scratch / f"{file_name}.parquet"
    if not path.exists():
        reader = context.bigquery(name.rsplit(".", 2)[0])
        with explained(reader.settings):
            table = reader.client.get_table(name, **PATIENCE)
        schema = pa.schema((key, pa.string()) for key in origin.columns.wanted())
        with pq.ParquetWriter(path, schema) as writer:
            for batch in reader.batches(invoices_sql(name, table, origin)):
                writer.write_batch(batch.cast(schema))
    return path


def invoices_sql(name: str, table: bigquery.Table, origin: Origin) -> str:
    """Every value as text, so that it is typed and checked as a file's is."""

    def find(key: str, path: str) -> Value:
        return find_value(table, "invoices", path, f"columns.{key}: in {name}, `{path}`")

    present = {field.name.lower() for field in table.schema}
    values = ", ".join(
        f"cast({find(key, column.name).sql if column.required or key in present else 'null'} as string) as `{key}`"
        for key, column in origin.columns.wanted().items()
    )
    sql = f"select {values} from {quoted(name)} as invoices"
    if not (table.time_partitioning and table.require_partition_filter):
        return sql
    field = table.time_partitioning.field
    partition = find("date", field) if field else Value(INGESTION_TIME, "TIMESTAMP")
    return f"{sql} where ({partition.bounded(_EVER)}) or {partition.sql} is null"
