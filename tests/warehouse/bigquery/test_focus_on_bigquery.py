"""A real FOCUS export, through the real command: on the emulator, and on BigQuery for whoever names a project."""

import os
from datetime import date

import pytest

from billing_assets.core.days import utc_now
from billing_assets.warehouse.tables.schema import DATASETS
from tests.harness import Site
from tests.samples import focus_csv
from tests.warehouse.bigquery.comparison import compare_on_focus
from tests.warehouse.bigquery.reads import faults
from tests.warehouse.bigquery.site import BigQuerySite

pytestmark = pytest.mark.slow

REAL_PROJECT = os.environ.get("BILLING_TEST_BIGQUERY_PROJECT")


class RealSite(BigQuerySite):
    def _connection(self) -> dict:
        return {"project": REAL_PROJECT}


@pytest.fixture
def export(reference):
    return (reference / "data/focus/focus_1_0_real.csv").read_text(encoding="utf-8")


def test_the_engines_agree_before_and_after_a_restatement_and_an_emptied_day(tmp_path, export):
    site = BigQuerySite(tmp_path / "bigquery", utc_now())
    compare_on_focus(Site(tmp_path / "duckdb", site.now), site, export)
    site.analyze_sent()
    assert faults(site.sent(), site.project.settings.warehouse.maximum_bytes_billed) == set()


@pytest.mark.skipif(not REAL_PROJECT, reason="set BILLING_TEST_BIGQUERY_PROJECT to run on real BigQuery")
@pytest.mark.parametrize("origin", ["made up", "real"])
def test_real_bigquery_agrees_with_duckdb(tmp_path, request, origin):
    made_up = focus_csv({date(2024, 9, day): f"{day}.12345678949" for day in range(1, 31)})
    export = request.getfixturevalue("export") if origin == "real" else made_up
    site = RealSite(tmp_path / "bigquery", utc_now())
    try:
        compare_on_focus(Site(tmp_path / "duckdb", site.now), site, export)
    finally:
        for dataset in DATASETS:
            site.project.bigquery_client.delete_dataset(site.prefix + dataset, delete_contents=True, not_found_ok=True)
