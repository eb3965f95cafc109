"""A query of the published copy, in a locked DuckDB that may open only the files of the tables that it names.

It has a process of its own, without our environment. DuckDB cannot interrupt every function, nor count all its memory.
"""

import json
import math
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from threading import Semaphore

from billing_assets.config.settings import Settings
from billing_assets.core.errors import NothingBuiltError
from billing_assets.warehouse.ad_hoc.result import (
    MOST_BYTES,
    SECONDS,
    QueryError,
    Result,
    TooLargeError,
    TooSlowError,
)
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.duckdb import rollups
from billing_assets.warehouse.duckdb.published import DamagedCopyError, is_whole, published_folder, read_index, scan
from billing_assets.warehouse.duckdb.reader import OFFLINE

_PROCESS = Path(__file__).with_name("duckdb_process.py")
_MOST_THREADS = 4
_OVERHEAD_BYTES = 2**30
"""For Python, DuckDB's threads and the result."""
_TURNS = Semaphore(2)
"""Each process may take the whole memory limit, and an assistant can ask many questions at once."""


def run(settings: Settings, sql: str, bounds: Mapping[str, str], most_rows: int) -> Result:
    """`bounds` gives each table that may be read, with the condition that its rows meet."""
    folder = published_folder(settings).absolute()
    published = read_index(folder).tables
    if absent := [name for name in bounds if not published.get(name)]:
        raise NothingBuiltError(f"{absent[0]} has not been built. It needs its source or setting, and `billing run`.")
    files = [folder / file for name in bounds for file in published[name].values()]
    setup = [
        "set global TimeZone = 'UTC'",
        "set enable_progress_bar = false",
        "create schema billing_marts",
        "create schema ops",
        "set search_path = 'billing_marts,ops'",
        *(_view(name, scan(folder, published[name].values()), bound) for name, bound in bounds.items()),
        f"set allowed_paths = [{', '.join(DUCKDB.text(str(file)) for file in files)}]",
        "set enable_external_access = false",
        "set lock_configuration = true",
        "begin transaction read only",
    ]
    try:
        with _TURNS:
            return _in_own_process(
                _request(settings, "; ".join(setup), sql, most_rows), settings.warehouse.memory_limit
            )
    except QueryError:
        if not all(map(is_whole, files)):
            raise DamagedCopyError(folder) from None
        raise


def _view(name: str, files: str, bound: str) -> str:
    # The detail is published in narrow decimals, which a product would overflow.
    wide = ", ".join(f"cast({each} as {DUCKDB.type('numeric')}) as {each}" for each in rollups.AMOUNTS)
    columns = f"* replace ({wide})" if name == rollups.DETAIL else "*"
    return f"create view {name} as select {columns} from {files} where {bound}"


def _request(settings: Settings, setup: str, sql: str, most_rows: int) -> dict[str, object]:
    config = {
        **OFFLINE,
        "python_enable_replacements": "false",
        "allow_persistent_secrets": "false",
        "temp_directory": "",
        "memory_limit": settings.warehouse.memory_limit,
        "threads": min(os.cpu_count() or 1, _MOST_THREADS),
        "async_threads": 0,
    }
    memory = settings.warehouse.memory_limit_bytes + _OVERHEAD_BYTES
    limits = {"rows": most_rows, "bytes": MOST_BYTES, "seconds": math.ceil(2 * SECONDS), "memory": memory}
    return {"config": config, "setup": setup, "sql": sql, **limits}


def _in_own_process(request: Mapping[str, object], limit: str) -> Result:
    try:
        done = subprocess.run(
            [sys.executable, "-P", _PROCESS],
            input=json.dumps(request).encode(),
            env={name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_"))},
            capture_output=True,
            timeout=SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TooSlowError(SECONDS) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise QueryError(f"DuckDB stopped on this query, with status {done.returncode}. {said}".strip())
    kind, outcome = pickle.loads(done.stdout)
    match kind:
        case "rows":
            return Result(*outcome)
        case "large":
            raise TooLargeError
        case "memory":
            raise QueryError(f"The query needs more than `warehouse.memory_limit` ({limit}). Read or keep fewer rows.")
    raise QueryError(f"DuckDB: {outcome[:2000]}")
