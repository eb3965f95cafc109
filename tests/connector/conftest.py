from datetime import timedelta

import pytest

from tests.connector.exports import FOCUS, as_csv


@pytest.fixture(autouse=True)
def _quick_loads(unpublished):
    pass


@pytest.fixture
def put(site):
    """Delivers a FOCUS file, a minute after the last."""
    site.configure(FOCUS)

    def put(name, rows):
        site.now += timedelta(minutes=1)
        return site.write(f"in/{name}", as_csv(rows))

    return put
