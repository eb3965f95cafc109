"""The production warehouse. Rows arrive by load job, which is free, and never by streaming."""

from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
from google.api_core.exceptions import NotFound
from google.cloud import bigquery
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from billing_assets.tables.schema import DATASETS, Table
from billing_assets.warehouse import duckdb_reader
from billing_assets.warehouse.arrow import arrow_schema, to_arrow
from billing_assets.warehouse.bigquery_reader import RETRY, BigQueryReader, explained
from billing_assets.warehouse.cost_guard import QUERY_LABELS
from billing_assets.warehouse.dialect import BIGQUERY, within
from billing_assets.warehouse.interface import Rows, Select
from billing_assets.window import Window


class BigQueryWarehouse(BigQueryReader):
    def existing_tables(self) -> set[str]:
        found: set[str] = set()
        for dataset in DATASETS:
            with explained(self.settings), suppress(NotFound):
                tables = self.client.list_tables(self.table_id(dataset), retry=RETRY)
                found |= {f"{dataset}.{table.table_id}" for table in tables}
        return found

    def create_dataset(self, name: str) -> None:
        dataset = bigquery.Dataset(self.table_id(name))
        dataset.location = self.location
        dataset.labels = QUERY_LABELS
        with explained(self.settings):
            # Looking first lets an account that may not create datasets use those made for it.
            try:
                self.client.get_dataset(dataset.reference, retry=RETRY)
            except NotFound:
                self.client.create_dataset(dataset, exists_ok=True, retry=RETRY)

    def create(self, table: Table) -> None:
        self.create_dataset(table.dataset)
        definition = bigquery.Table(self.table_id(table), schema=_schema(table))
        definition.description = table.description
        definition.clustering_fields = list(table.cluster_by) or None
        if table.partition_by:
            definition.time_partitioning = bigquery.TimePartitioning(field=table.partition_by)
            definition.require_partition_filter = True
        with explained(self.settings):
            self.client.create_table(definition, retry=RETRY)

    def create_view(self, name: str, sql: str) -> None:
        self.create_dataset(name.split(".")[0])
        self.query(f"create or replace view {self.table(name)} as {sql}")

    def append(self, table: Table, rows: Rows) -> None:
        if rows:
            self._load_rows(table, rows, self.table_id(table), "WRITE_APPEND")

    def append_select(self, table: Table, select: Select) -> None:
        if select.dialect == BIGQUERY:
            self.query(f"insert into {self.table(table)} ({', '.join(table.columns)}) {select.sql}")
            return
        schema = arrow_schema(table)
        with TemporaryDirectory() as folder, duckdb_reader.connect(temp_directory=folder) as connection:
            file = Path(folder, "rows.parquet")
            with pq.ParquetWriter(file, schema) as writer:
                for batch in duckdb_reader.DuckDbReader(connection).batches(select.sql):
                    writer.write_batch(batch.cast(schema))
            with explained(self.settings):
                self._load(table, file, self.table_id(table), "WRITE_APPEND")

    def replace(self, table: Table, column: str, window: Window, rows: Rows) -> None:
        if not rows:
            self.query(f"delete from {self.table(table)} where {within(column, window)}")
            return
        staged = f"ops._staged_{table.short_name}"
        self._load_rows(table, rows, self.table_id(staged), "WRITE_TRUNCATE")
        self.query(
            f"merge into {self.table(table)} as stored using {self.table(staged)} as staged on false "
            f"when not matched by source and {within(f'stored.{column}', window)} then delete "
            f"when not matched then insert ({', '.join(table.columns)}) "
            f"values ({', '.join(f'staged.{name}' for name in table.columns)})"
        )
        with explained(self.settings):
            self.client.delete_table(self.table_id(staged), retry=RETRY)

    def lent_to_dbt(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _load_rows(self, table: Table, rows: Rows, destination: str, disposition: str) -> None:
        with TemporaryDirectory() as folder, explained(self.settings):
            file = Path(folder, "rows.parquet")
            pq.write_table(to_arrow(table, rows), file)
            self._load(table, file, destination, disposition)

    # A table takes five updates in ten seconds. A refused load wrote nothing, so it is safe to repeat.
    @retry(
        retry=retry_if_exception(lambda error: "rate limit" in str(error).lower()),
        wait=wait_exponential(min=2, max=20),
        stop=stop_after_attempt(6),
        reraise=True,
    )
    def _load(self, table: Table, file: Path, destination: str, disposition: str) -> None:
        config = bigquery.LoadJobConfig(
            source_format="PARQUET", schema=_schema(table), write_disposition=disposition, labels=QUERY_LABELS
        )
        with file.open("rb") as content:
            self.client.load_table_from_file(
                content, destination, size=file.stat().st_size, job_config=config, location=self.location
            ).result()


def _schema(table: Table) -> list[bigquery.SchemaField]:
    return [bigquery.SchemaField(name, kind.upper()) for name, kind in table.columns.items()]
