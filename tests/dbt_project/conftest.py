import pytest

from tests.harness import Site
from tests.warehouse.bigquery.site import BigQuerySite


@pytest.fixture(params=[Site, BigQuerySite], ids=["duckdb", "bigquery"])
def any_site(request, tmp_path):
    return request.param(tmp_path)
