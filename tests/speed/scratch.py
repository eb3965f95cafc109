"""Starting DuckDB takes longer than reading a test's few rows, so each file reader takes over from the last."""

from billing_assets.config.warehouse import WarehouseSettings
from billing_assets.connector.files import scratch_database
from billing_assets.connector.files.scratch_database import ScratchDatabase

_idle = []


def install() -> None:
    connect, close = scratch_database.connect, ScratchDatabase.__exit__
    usual_limit = WarehouseSettings().memory_limit
    lent = {}

    def connect_again(memory_limit, temp_directory):
        if memory_limit != usual_limit:  # The test is about memory, and may spill.
            return connect(memory_limit=memory_limit, temp_directory=temp_directory)
        database = _idle.pop() if _idle else connect(memory_limit=memory_limit, temp_directory="")
        connection = scratch_database.cursor_of(database)
        lent[connection] = database
        return connection

    def give_back(reader, *error):
        close(reader, *error)
        database = lent.pop(reader._database, None)
        if database and not database.execute("from duckdb_tables()").fetchall():
            _idle.append(database)

    scratch_database.connect, ScratchDatabase.__exit__ = connect_again, give_back
