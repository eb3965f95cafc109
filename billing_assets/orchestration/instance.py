"""The Dagster instance that `billing run` records its runs in."""

import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import dagster as dg
import sqlalchemy as sql
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.compute_log_manager import CapturedLogContext
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME, SqliteEventLogStorage
from dagster._core.storage.local_compute_log_manager import LocalComputeLogManager
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from dagster._utils import touch_file

from billing_assets.core.atomic import draft_in
from billing_assets.core.errors import SettingsError

_NO_TELEMETRY = {"telemetry": {"enabled": False}}
_COME_IN_BURSTS = (
    dg.DagsterEventType.ASSET_MATERIALIZATION,
    dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED,
    dg.DagsterEventType.ASSET_OBSERVATION,
    dg.DagsterEventType.ASSET_CHECK_EVALUATION,
    dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED,
    dg.DagsterEventType.STEP_OUTPUT,
)


def open_instance(dagster_home: str | Path | None) -> dg.DagsterInstance:
    """Runs show in the UI when they share its home. Nothing that must last is kept there."""
    if not dagster_home:
        return dg.DagsterInstance.ephemeral(settings=_NO_TELEMETRY)
    if not Path(dagster_home).is_dir():
        raise SettingsError(f"DAGSTER_HOME is {dagster_home}, which is not a folder. Create it, or unset the variable.")
    ref = InstanceRef.from_dir(str(Path(dagster_home).absolute()), overrides=_NO_TELEMETRY)
    if (events := ref.event_storage_data) and events.class_name == SqliteEventLogStorage.__name__:
        ours = events._replace(module_name=__name__, class_name=ConnectedEventLog.__name__)
        ref = ref._replace(storage_data=None, event_storage_data=ours)
    if ref.compute_logs_data.class_name == LocalComputeLogManager.__name__:
        logs = ref.compute_logs_data._replace(module_name=__name__, class_name=UncapturedOutput.__name__)
        ref = ref._replace(compute_logs_data=logs)
    return dg.DagsterInstance.from_ref(ref)


class UncapturedOutput(LocalComputeLogManager):
    """Leaves what a job prints on the terminal. It can still delete what the daemon's runs have captured.

    To capture it, Dagster starts four processes for each job, and two of them print a traceback on Ctrl-C.
    """

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def capture_logs(self, log_key: Sequence[str]) -> Generator[CapturedLogContext, None, None]:
        # Or the UI would wait for output.
        touch_file(self.complete_artifact_path(log_key))  # type: ignore[no-untyped-call]
        yield CapturedLogContext(log_key)


class ConnectedEventLog(SqliteEventLogStorage):
    """Dagster's default event log, in the same files, but with its connections kept open.

    The original makes an engine, compiles its SQL and syncs to disk twice for every event, and a first run has an
    event for each table and day.
    """

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, sql.Engine] = {}
        self._has_index_columns = False
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def index_connection(self) -> AbstractContextManager[sql.Connection]:
        return self.run_connection(INDEX_SHARD_NAME)

    @contextmanager
    def run_connection(self, run_id: str | None = None) -> Iterator[sql.Connection]:
        assert run_id
        with self._engine(run_id).begin() as connection:
            yield connection

    def has_table(self, table_name: str) -> bool:
        return sql.inspect(self._engine(INDEX_SHARD_NAME)).has_table(table_name)

    def _has_asset_key_index_cols_on_connection(self, conn: sql.Connection) -> bool:
        """Dagster would read the table's columns again for every event."""
        self._has_index_columns = self._has_index_columns or super()._has_asset_key_index_cols_on_connection(conn)
        return self._has_index_columns

    def store_event(self, event: dg.EventLogEntry) -> None:
        super().store_event(event)
        if event.dagster_event_type not in _COME_IN_BURSTS:
            # The UI follows a run by watching its main file, which only a checkpoint changes.
            with self.run_connection(event.run_id) as connection:
                connection.exec_driver_sql("pragma wal_checkpoint(passive)").close()

    def dispose(self) -> None:
        while self._engines:
            self._engines.popitem()[1].dispose()
        super().dispose()

    def _engine(self, shard: str) -> sql.Engine:
        """The index's stays, and that of one run at a time."""
        if engine := self._engines.get(shard):
            return engine
        for earlier in self._engines.keys() - {INDEX_SHARD_NAME}:
            self._engines.pop(earlier).dispose()
        self._create(shard)
        engine = sql.create_engine(
            self.conn_string_for_shard(shard), connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
        )
        # With a write-ahead log, a power cut can then lose the last events, but not damage the file.
        sql.event.listen(engine, "connect", lambda connection, _: connection.execute("pragma synchronous = normal"))
        return self._engines.setdefault(shard, engine)

    def _create(self, shard: str) -> None:
        """Dagster reads all of its migrations to make a run's file, so later runs get a blank copy of the first."""
        file = Path(self.path_for_shard(shard))
        blank = file.with_name(f"blank-{dg.__version__}")
        is_new = shard != INDEX_SHARD_NAME and not file.exists()
        if is_new:
            # A link is whole at once, and fails if the UI has made the file meanwhile.
            with suppress(OSError, zlib.error), draft_in(file.parent) as draft:
                draft.write_bytes(zlib.decompress(blank.read_bytes()))
                file.hardlink_to(draft)
                return
        with super().run_connection(shard):
            pass  # creates its tables
        if is_new and not Path(f"{file}-wal").exists():  # With a log beside it, the file alone is not all.
            blank.write_bytes(zlib.compress(file.read_bytes()))  # whose checksum shows a copy that is cut off
