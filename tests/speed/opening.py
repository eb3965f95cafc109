"""For a test's few rows, opening the warehouse costs more than the work in it."""

from contextlib import ExitStack, contextmanager, suppress

import duckdb

from billing_assets.core.errors import BillingError
from billing_assets.warehouse.duckdb.published import published_folder
from billing_assets.warehouse.duckdb.reader import connect
from billing_assets.warehouse.duckdb.store import SUMS, engine_options, hold_lock

_empty = {}
_kept = []


@contextmanager
def kept_open(project):
    """DuckDB shares one database among a process's connections, so within this it starts and checkpoints only once."""
    settings = project.settings
    with ExitStack() as stack:
        if settings.warehouse.engine == "duckdb":
            with suppress(OSError, duckdb.Error, BillingError):  # The product will meet the same, and say so itself.
                if not settings.duckdb_path.exists():
                    _create(project)
                _kept.append(stack.enter_context(connect(settings.duckdb_path, **engine_options(settings))))
                stack.callback(_kept.pop)
        yield


def detach_sums():
    """As closing would have done, when the warehouse passes to dbt or back."""
    for connection in _kept:
        connection.execute(f"detach database if exists {SUMS}")


def _create(project):
    """Every new warehouse has the same empty tables, so only the first is made by SQL."""
    path, published = project.settings.duckdb_path, published_folder(project.settings)
    if path.name in _empty and not published.exists():
        published.mkdir(parents=True)
        for name, content in _empty[path.name].items():
            (path.parent / name).write_bytes(content)
        return
    is_new = not published.exists()
    with project.warehouse():
        pass
    if is_new:
        _empty[path.name] = {file.relative_to(path.parent): file.read_bytes() for file in (path, *published.iterdir())}


@contextmanager
def looked_at(project):
    """The warehouse for a test that only reads it, which leaves nothing to prepare or publish."""
    settings = project.settings
    is_ready = settings.warehouse.engine == "duckdb" and settings.duckdb_path.exists()
    with hold_lock(settings, 600) if is_ready and published_folder(settings).exists() else project.warehouse() as found:
        yield found
