from datetime import timedelta

import pytest

from tests.dbt_project.running import FEE, borrowed
from tests.harness import Site
from tests.warehouse.bigquery.site import BigQuerySite


@pytest.fixture(scope="session")
def fee_site(tmp_path_factory):
    """Its last build was of a few days, so its staging views hold only those."""
    site = Site(tmp_path_factory.mktemp("fee"))
    site.configure(FEE).load()
    site.now += timedelta(days=1)
    site.load()
    return site


@pytest.fixture
def built(fee_site, tmp_path):
    with borrowed(fee_site, tmp_path) as site:
        yield site


@pytest.fixture(scope="session")
def built_on_bigquery(tmp_path_factory):
    """Leave it with every day built."""
    site = BigQuerySite(tmp_path_factory.mktemp("fee_on_bigquery")).configure(FEE)
    site.load()
    return site
