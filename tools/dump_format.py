"""Dump a small warehouse in the current stored format, for `tests/warehouse/formats`. Run once for each new version."""

import json
import os
import shutil
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from billing_assets.core.days import DAY
from billing_assets.warehouse.sample_data import SAMPLE
from billing_assets.warehouse.stored_format import VERSION
from tests.harness import DEMO_NOW, Site
from tests.warehouse.formats.test_stored_formats import totals

target = Path(__file__).parents[1] / "tests" / "warehouse" / "formats" / f"v{VERSION}"
target.mkdir()  # a version's dump is never written again
start = f"start_date = {DEMO_NOW.date() - 2 * DAY}\n"
with TemporaryDirectory() as folder:
    site = Site(Path(folder), DEMO_NOW).configure(f"demo = true\n{start}")
    assert site.run() == {}
    (target / "totals.json").write_text(json.dumps(totals(site), indent=2) + "\n")
    (target / "billing.toml").write_text(start + files("billing_assets.demo").joinpath("sample.toml").read_text())
    os.chdir(folder)  # so that the dump names its files by relative paths
    with site.project.warehouse() as warehouse:
        for derived in ("billing_norm", "billing_attrib", "billing_marts", "billing_app"):
            warehouse.query(f"drop schema {derived} cascade")
        warehouse.drop(SAMPLE.name)  # the tests open it with ordinary settings
        warehouse.query("export database 'stored'")
    shutil.copytree("stored", target / "stored")
