"""`billing dbt`, run in this process to keep the site's clock. dbt itself is a real child."""

import json
import shutil
from contextlib import contextmanager
from unittest import mock

from typer.testing import CliRunner

from billing_assets.cli.main import app
from tests.harness import Site

FEE = "start_date = 2026-06-01\n[[fixed_fees]]\nvendor = 'figma'\nfrom = 2026-06-01\nmonthly_usd = 100\n"


def billing_dbt(site, *arguments):
    with mock.patch("billing_assets.project.load_project", lambda given: site.project):
        return CliRunner().invoke(app, ["dbt", *arguments], catch_exceptions=False).exit_code


def target(site, name):
    return site.project.settings.state_folder / "dbt/target" / name


def statuses(site):
    results = json.loads(target(site, "run_results.json").read_bytes())["results"]
    return {result["unique_id"]: result["status"] for result in results}


@contextmanager
def borrowed(site, spare_folder):
    """Tests share a site's folder, and so dbt's parse. Its settings, clock and warehouse are put back after each."""
    warehouse, settings = site.project.settings.duckdb_path, site.file.read_text()
    kept = shutil.copy(warehouse, spare_folder)
    yield Site(site.folder, site.now)
    shutil.copy(kept, warehouse)
    site.configure(settings).query("select 1")  # which publishes it
