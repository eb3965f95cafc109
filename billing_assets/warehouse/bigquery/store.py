"""The production warehouse. Rows arrive by load job, which is free, and never by streaming."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow.parquet as pq
from google.api_core.exceptions import NotFound
from google.cloud import bigquery

from billing_assets.config.warehouse import WarehouseSettings
from billing_assets.core.days import Window
from billing_assets.core.errors import WarehouseError
from billing_assets.core.scratch import scratch_folder
from billing_assets.warehouse.arrow import arrow_schema, to_arrow
from billing_assets.warehouse.bigquery.byte_cap import QUERY_LABELS
from billing_assets.warehouse.bigquery.deadlines import JOB_SECONDS
from billing_assets.warehouse.bigquery.reader import BigQueryReader, explained, quoted
from billing_assets.warehouse.bigquery.submit import PATIENCE, run_job
from billing_assets.warehouse.dialect import BIGQUERY, within
from billing_assets.warehouse.duckdb import reader as duckdb_reader
from billing_assets.warehouse.interface import Parameter, Row, Rows, Select
from billing_assets.warehouse.tables.schema import DATASETS, Table

_DATASET_IN_NAME = re.compile(r"`\.`(\w+)`\.")


class BigQueryWarehouse(BigQueryReader):
    sees_untested_rows = False

    def __init__(self, client: bigquery.Client, settings: WarehouseSettings, location: str) -> None:
        super().__init__(client, settings, location)
        self.confirm_lease: Callable[[], None] = lambda: None
        """Called before each write. The lease puts its own check here."""
        self.was_lent = False
        self._answers: dict[str, list[Row]] = {}

    def query(self, sql: str, **parameters: Parameter) -> list[Row]:
        """While the lease is held only we change `ops`, so asking the same of it again need not be paid for again."""
        if not sql.lstrip().startswith(("select", "with")):
            self._answers.clear()
        elif set(_DATASET_IN_NAME.findall(sql)) == {f"{self.settings.dataset_prefix}ops"}:
            question = f"{sql} {parameters}"
            if question not in self._answers:
                self._answers[question] = super().query(sql, **parameters)
            return [row.copy() for row in self._answers[question]]
        return super().query(sql, **parameters)

    def existing_tables(self) -> set[str]:
        """A run asks this first, so here it also refuses unfit datasets, of which some are written only by dbt."""
        return set(self._table_types())

    def existing_views(self) -> set[str]:
        return {name for name, kind in self._table_types().items() if kind.endswith("VIEW")}

    def _table_types(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for name in DATASETS:
            with explained(self.settings), suppress(NotFound):
                self._refuse_if_unfit(self.client.get_dataset(self.table_id(name), **PATIENCE))
                tables = self.client.list_tables(self.table_id(name), **PATIENCE)
                found |= {f"{name}.{table.table_id}": table.table_type for table in tables}
        return found

    def columns_of(self, table: str) -> list[tuple[str, str]]:
        with explained(self.settings):
            fields = self.client.get_table(self.table_id(table), **PATIENCE).schema
        kinds = {field.name: field.field_type.lower() for field in fields}
        return [(name, {"integer": "int64", "boolean": "bool"}.get(kind, kind)) for name, kind in kinds.items()]

    def columns_of_each(self, tables: Iterable[str]) -> dict[str, list[tuple[str, str]]]:
        return {table: self.columns_of(table) for table in tables}

    def create_dataset(self, name: str) -> None:
        dataset = bigquery.Dataset(self.table_id(name))
        dataset.location = self.location
        dataset.labels = QUERY_LABELS
        with explained(self.settings):
            # Looking first lets an account that may not create datasets use those made for it.
            try:
                dataset = self.client.get_dataset(dataset.reference, **PATIENCE)
            except NotFound:
                dataset = self.client.create_dataset(dataset, exists_ok=True, **PATIENCE)
        self._refuse_if_unfit(dataset)

    def _refuse_if_unfit(self, dataset: bigquery.Dataset) -> None:
        if dataset.location.lower() != self.settings.location.lower():
            raise WarehouseError(
                f"The dataset {dataset.dataset_id} is in {dataset.location}, and `warehouse.location` is "
                f"{self.settings.location}. Make them agree, or set another `warehouse.dataset_prefix`."
            )
        if dataset.default_table_expiration_ms or dataset.default_partition_expiration_ms:
            raise WarehouseError(
                f"The dataset {dataset.dataset_id} has a default expiration, which would silently take days out of "
                "totals. Remove it from the dataset and from the tables that were made under it, or set another "
                "`warehouse.dataset_prefix`."
            )

    def create(self, table: Table) -> None:
        self.create_dataset(table.dataset)
        definition = bigquery.Table(self.table_id(table), schema=_schema(table))
        definition.description = table.description
        definition.clustering_fields = list(table.cluster_by) or None
        if table.partition_by:
            definition.time_partitioning = bigquery.TimePartitioning(field=table.partition_by)
            definition.require_partition_filter = True
        with explained(self.settings):
            self.client.create_table(definition, **PATIENCE)

    def create_view(self, name: str, sql: str) -> None:
        self.create_dataset(name.split(".")[0])
        self.query(f"create or replace view {self.table(name)} as {sql}")

    def drop(self, name: str) -> None:
        self.confirm_lease()
        self._forget(self.table_id(name))
        with explained(self.settings):
            self.client.delete_table(self.table_id(name), not_found_ok=True, **PATIENCE)

    def append(self, table: Table, rows: Rows) -> None:
        if rows:
            self._load_rows(table, rows, self.table_id(table), "WRITE_APPEND")

    def append_select(self, table: Table, select: Select) -> None:
        if select.dialect == BIGQUERY:
            self._write(table, f"insert into {self.table(table)} ({', '.join(table.columns)}) {select.sql}")
            return
        schema = arrow_schema(table)
        with (
            scratch_folder() as folder,
            duckdb_reader.connect(temp_directory=folder, memory_limit=self.settings.memory_limit) as connection,
        ):
            file = Path(folder, "rows.parquet")
            with pq.ParquetWriter(file, schema) as writer:
                for batch in duckdb_reader.DuckDbReader(connection).batches(select.sql):
                    writer.write_batch(batch.cast(schema))
            with explained(self.settings):
                self._load(table, file, self.table_id(table), "WRITE_APPEND")

    def replace(self, table: Table, column: str, window: Window, rows: Rows) -> None:
        if not rows:
            self._write(table, f"delete from {self.table(table)} where {within(column, window)}")
            return
        staged = f"ops._staged_{table.short_name}"
        self._load_rows(table, rows, self.table_id(staged), "WRITE_TRUNCATE")
        self._write(
            table,
            f"merge into {self.table(table)} as stored using {self.table(staged)} as staged on false "
            f"when not matched by source and {within(f'stored.{column}', window)} then delete "
            f"when not matched then insert ({', '.join(table.columns)}) "
            f"values ({', '.join(f'staged.{name}' for name in table.columns)})",
        )
        self.drop(staged)

    def delete(self, table: Table, condition: str) -> None:
        self._write(table, f"delete from {self.table(table)} where {condition}")

    @contextmanager
    def lent_to_dbt(self) -> Iterator[None]:
        self.confirm_lease()
        self.was_lent = True
        try:
            yield
        finally:
            self.confirm_lease()

    def _write(self, table: Table, sql: str) -> None:
        self.confirm_lease()
        self._forget(self.table_id(table))
        super().query(sql)

    def _forget(self, table_id: str) -> None:
        self._answers = {asked: rows for asked, rows in self._answers.items() if quoted(table_id) not in asked}

    def _load_rows(self, table: Table, rows: Rows, destination: str, disposition: str) -> None:
        with scratch_folder() as folder, explained(self.settings):
            file = Path(folder, "rows.parquet")
            pq.write_table(to_arrow(table, rows), file)
            self._load(table, file, destination, disposition)

    def _load(self, table: Table, file: Path, destination: str, disposition: str) -> None:
        config = bigquery.LoadJobConfig(
            source_format="PARQUET",
            schema=_schema(table),
            write_disposition=disposition,
            # A load would make a missing table anew, without its partitions.
            create_disposition="CREATE_NEVER" if disposition == "WRITE_APPEND" else "CREATE_IF_NEEDED",
            labels=QUERY_LABELS,
            job_timeout_ms=JOB_SECONDS * 1000,
        )

        def submit(job_id: str) -> bigquery.LoadJob:
            self.confirm_lease()
            with file.open("rb") as content:
                return self.client.load_table_from_file(
                    content,
                    destination,
                    size=file.stat().st_size,
                    num_retries=1,
                    job_id=job_id,
                    job_config=config,
                    location=self.location,
                )

        self._forget(destination)
        run_job(self.client, self.location, submit)


def _schema(table: Table) -> list[bigquery.SchemaField]:
    return [bigquery.SchemaField(name, kind.upper()) for name, kind in table.columns.items()]
