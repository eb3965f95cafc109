"""For a few rows, opening and publishing DuckDB take longer than loading them. Most tests of a source read neither.

Within `publishing_put_off`, a warehouse stays open between uses, and is published only when something is to read that.
A test of publishing, of locks or of a run's death must do without.
"""

from contextlib import contextmanager
from pathlib import Path

import pytest

from billing_assets import project
from billing_assets.warehouse.duckdb import session
from billing_assets.warehouse.duckdb.published import published_folder, read_published
from billing_assets.warehouse.duckdb.publishing import publish
from billing_assets.warehouse.duckdb.reader import DuckDbReader, connect
from billing_assets.warehouse.duckdb.store import DuckDbWarehouse, engine_options
from tests.harness import Site


@contextmanager
def publishing_put_off(folder: Path):
    """For the warehouses in this folder."""
    due, held = {}, {}

    def connection(settings):
        """DuckDB shares one database among a process's connections."""
        if settings.duckdb_path not in held:
            held[settings.duckdb_path] = connect(settings.duckdb_path, **engine_options(settings))
        return held[settings.duckdb_path]

    def publish_later(warehouse, settings):
        if settings.duckdb_path.is_relative_to(folder) and published_folder(settings).exists():
            due[settings.duckdb_path] = settings
            connection(settings)
        else:
            publish(warehouse, settings)

    def catch_up():
        while due:
            _, settings = due.popitem()
            publish(DuckDbReader(connection(settings)), settings)

    def let_go():
        while held:
            held.popitem()[1].close()

    def after(function, *steps):
        def call(*arguments, **options):
            for step in steps:
                step()
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(project, "publish", publish_later)
        patch.setattr(session, "publish", publish_later)
        patch.setattr(project, "read_published", after(read_published, catch_up))
        patch.setattr(DuckDbWarehouse, "lent_to_dbt", after(DuckDbWarehouse.lent_to_dbt, let_go))
        patch.setattr(Site, "cli", after(Site.cli, catch_up, let_go))
        try:
            yield
        finally:
            let_go()
