"""One installation: its settings, its sources and its ways to the outside world."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from billing_assets.config.settings import Settings
from billing_assets.errors import WarehouseError
from billing_assets.vendors.registry import all_source_types, configured_sources
from billing_assets.vendors.source import Source
from billing_assets.warehouse.dialect import Dialect
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.layout import check_format, prepare
from billing_assets.warehouse.published import read_published
from billing_assets.warehouse.publishing import publish
from billing_assets.window import Window, utc_now

if TYPE_CHECKING:
    import httpx
    from google.cloud import bigquery

PATIENCE_SECONDS = 3600


@dataclass
class Project:
    settings: Settings
    environ: Mapping[str, str] = field(repr=False)
    clock: Callable[[], datetime] = utc_now
    transport: "httpx.BaseTransport | None" = None
    sleep: Callable[[float], None] = time.sleep
    before_fetch: Callable[[Source], None] = lambda source: None
    """The demo writes its sample files here."""

    def __post_init__(self) -> None:
        self.sources = configured_sources(self.settings)
        self._is_prepared = False

    @property
    def today(self) -> date:
        return self.clock().date()

    @property
    def history(self) -> Window:
        return Window.inclusive(self.settings.start_date, self.today)

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.settings.warehouse.engine)

    # The engines are imported on use, so that a report on DuckDB never loads Google's libraries.
    @cached_property
    def bigquery_client(self) -> "bigquery.Client":
        from billing_assets.warehouse.bigquery_reader import make_client

        return make_client(self.settings.warehouse)

    @contextmanager
    def reader(self, *, is_crowded: bool = False) -> Iterator[Reader]:
        """The marts and `ops`, without waiting for a run or holding one up. Crowded: others are reading too."""
        warehouse = self.settings.warehouse
        if warehouse.engine == "duckdb":
            with read_published(self.settings, is_crowded=is_crowded) as reader:
                check_format(reader)
                yield reader
        else:
            from billing_assets.warehouse.bigquery_reader import BigQueryReader

            yield BigQueryReader(self.bigquery_client, warehouse, warehouse.location)

    @contextmanager
    def warehouse(self) -> Iterator[Warehouse]:
        """Every table, for reading and writing, once other runs have had their turn. Not re-entrant."""
        turn = self._duckdb_turn if self.settings.warehouse.engine == "duckdb" else self._bigquery_turn
        with _explained_file_errors(), turn() as warehouse:
            yield warehouse

    @contextmanager
    def sending_turn(self) -> Iterator[None]:
        """Keeps two runs from sending the same alert, and keeps nobody from the warehouse. Take it before that."""
        with _explained_file_errors(), self._sending_lock():
            yield

    def _sending_lock(self) -> AbstractContextManager[object]:
        settings = self.settings.warehouse
        if settings.engine == "duckdb":
            from billing_assets.warehouse.duckdb_store import take_sending_turn

            return take_sending_turn(self.settings, PATIENCE_SECONDS)
        from billing_assets.warehouse.bigquery_lease import take_turn
        from billing_assets.warehouse.sending_lease import SendersWarehouse

        return take_turn(SendersWarehouse(self.bigquery_client, settings, settings.location), PATIENCE_SECONDS)

    @contextmanager
    def _duckdb_turn(self) -> Iterator[Warehouse]:
        from billing_assets.warehouse.duckdb_store import take_turn

        with take_turn(self.settings, PATIENCE_SECONDS) as warehouse:
            self._prepare(warehouse)
            yield warehouse
            publish(warehouse, self.settings)

    @contextmanager
    def _bigquery_turn(self) -> Iterator[Warehouse]:
        from billing_assets.warehouse.bigquery_lease import take_turn
        from billing_assets.warehouse.bigquery_store import BigQueryWarehouse

        settings = self.settings.warehouse
        warehouse = BigQueryWarehouse(self.bigquery_client, settings, settings.location)
        with take_turn(warehouse, PATIENCE_SECONDS):
            self._prepare(warehouse)
            yield warehouse

    def _prepare(self, warehouse: Warehouse) -> None:
        if not self._is_prepared:
            prepare(warehouse, [table for kind in all_source_types() for table in kind.raw_tables])
            self._is_prepared = True


@contextmanager
def _explained_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WarehouseError(f"Cannot write the warehouse's files: {error}") from error
