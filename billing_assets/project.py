"""One installation: its settings, its sources and its ways to the outside world."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from billing_assets.config.environment import config_file, read_environment
from billing_assets.config.settings import Settings, read_toml
from billing_assets.connector.registry import all_source_types, configured_sources
from billing_assets.connector.source import Source
from billing_assets.core.days import Window, utc_now
from billing_assets.core.errors import NothingBuiltError, SettingsError, WarehouseError
from billing_assets.warehouse.dialect import Dialect
from billing_assets.warehouse.duckdb.published import read_published
from billing_assets.warehouse.duckdb.publishing import publish
from billing_assets.warehouse.duckdb.reader import DuckDbReader
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.sample_data import HoldsSampleError
from billing_assets.warehouse.stored_format import check_format, prepare

if TYPE_CHECKING:
    import httpx
    from google.cloud import bigquery

    from billing_assets.warehouse.duckdb.session import Session

PATIENCE_SECONDS = 3600


@dataclass
class Project:
    settings: Settings
    environ: Mapping[str, str] = field(repr=False)
    clock: Callable[[], datetime] = utc_now
    make_transport: "Callable[[], httpx.BaseTransport | None]" = lambda: None
    sleep: Callable[[float], None] = time.sleep
    before_fetch: Callable[[Source], None] = lambda source: None
    """The demo writes its sample files here."""

    def __post_init__(self) -> None:
        self.sources = configured_sources(self.settings)
        self._is_prepared = False
        self._session: Session | None = None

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
        from billing_assets.warehouse.bigquery.reader import make_client

        return make_client(self.settings.warehouse)

    @contextmanager
    def reader(self, *, is_crowded: bool = False) -> Iterator[Reader]:
        """The marts and `ops`, without waiting for a run or holding one up. Crowded: others are reading too."""
        warehouse = self.settings.warehouse
        self.publish()
        with _explained_old_marts():
            if warehouse.engine == "duckdb":
                with read_published(self.settings, is_crowded=is_crowded) as reader:
                    check_format(reader)
                    if reader.is_sample and not self.settings.demo:
                        raise HoldsSampleError
                    yield reader
            else:
                from billing_assets.warehouse.bigquery.reader import BigQueryReader

                yield BigQueryReader(self.bigquery_client, warehouse, warehouse.location)

    @contextmanager
    def warehouse(self, *, will_write: bool = True) -> Iterator[Warehouse]:
        """Every table, for reading and writing, once other runs have let go of the lock. Not re-entrant."""
        with _explained_file_errors(), self._session.use() if self._session else self.warehouse_as_found() as warehouse:
            self._prepare(warehouse)
            yield warehouse
            if will_write and isinstance(warehouse, DuckDbReader) and not self._session:
                publish(warehouse, self.settings)

    @contextmanager
    def warehouse_as_found(self, *, read_only: bool = False) -> Iterator[Warehouse]:
        """Locked, but with no table created, migrated or published."""
        with _explained_file_errors(), self._engines_lock(read_only=read_only) as warehouse:
            yield warehouse

    @contextmanager
    def session(self) -> Iterator[None]:
        """On DuckDB, `warehouse` stays locked and open between uses, and is published at the end. For one thread."""
        if self.settings.warehouse.engine != "duckdb":
            yield
            return
        from billing_assets.warehouse.duckdb.session import Session

        session = self._session = Session(self.settings, self.warehouse_as_found)
        try:
            yield
            self.publish()
        finally:
            self._session = None
            session.release()

    def unlocked(self) -> AbstractContextManager[None]:
        """For calls to the outside world, so that a slow one in a session holds up nobody."""
        return self._session.paused() if self._session else nullcontext()

    def publish(self) -> None:
        """Let readers see what a session has written so far. Outside one, they do already."""
        if self._session and self._is_prepared:  # A warehouse that was refused stays untouched.
            with _explained_file_errors():
                self._session.publish()

    @contextmanager
    def sending_lock(self) -> Iterator[None]:
        """Keeps two runs from sending the same alert, and keeps nobody from the warehouse. Take it before that."""
        with _explained_file_errors(), self._engines_sending_lock():
            yield

    def _engines_sending_lock(self) -> AbstractContextManager[object]:
        settings = self.settings.warehouse
        if settings.engine == "duckdb":
            from billing_assets.warehouse.duckdb.store import hold_sending_lock

            return hold_sending_lock(self.settings, PATIENCE_SECONDS)
        from billing_assets.warehouse.bigquery.lease import hold_lock
        from billing_assets.warehouse.bigquery.sending_lease import SendersWarehouse

        return hold_lock(SendersWarehouse(self.bigquery_client, settings, settings.location), PATIENCE_SECONDS)

    def _engines_lock(self, *, read_only: bool) -> AbstractContextManager[Warehouse]:
        settings = self.settings.warehouse
        if settings.engine == "duckdb":
            from billing_assets.warehouse.duckdb import store

            return store.hold_lock(self.settings, PATIENCE_SECONDS, read_only=read_only)
        from billing_assets.warehouse.bigquery.lease import hold_lock
        from billing_assets.warehouse.bigquery.store import BigQueryWarehouse

        return hold_lock(BigQueryWarehouse(self.bigquery_client, settings, settings.location), PATIENCE_SECONDS)

    def _prepare(self, warehouse: Warehouse) -> None:
        if not self._is_prepared:
            raw_tables = [table for kind in all_source_types() for table in kind.raw_tables]
            prepare(warehouse, raw_tables, is_sample=self.settings.demo)
            self._is_prepared = True


def load_project(given: Path | None = None, *, in_dagster: bool = False) -> Project:
    file = config_file(given)
    document = read_toml(file)
    if document.get("demo") is True:
        return demo_project(document, file)
    project = Project(Settings.parse(document, file), read_environment(file, in_dagster=in_dagster))
    if project.settings.start_date > project.today:
        raise SettingsError(f"{file}: start_date: {project.settings.start_date} is in the future; use an earlier day")
    if project.dialect.engine == "bigquery" and not find_spec("dagster_gcp"):
        raise SettingsError("A BigQuery warehouse needs more packages. Run `make install` in your clone.")
    return project


def demo_project(document: Mapping[str, Any], file: Path, clock: Callable[[], datetime] = utc_now) -> Project:
    from billing_assets.demo.sample import make_sample

    sample = make_sample(document, file, clock)
    return Project(
        sample.settings, sample.environ, clock, sample.make_transport, lambda seconds: None, sample.write_files
    )


@contextmanager
def _explained_old_marts() -> Iterator[None]:
    """Each engine's words for a column that is not there."""
    try:
        yield
    except WarehouseError as error:
        if re.search(r'Referenced column|Binder Error: Column "|does not have a column|Unrecognized name', str(error)):
            raise NothingBuiltError(
                "The marts lack a new dimension, or are from an earlier release. Run `billing run` to rebuild them."
            ) from error
        raise


@contextmanager
def _explained_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WarehouseError(f"Cannot write the warehouse's files: {error}") from error
