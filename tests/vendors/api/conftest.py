import pytest

from tests.vendors.api.network import Network


@pytest.fixture
def network(site):
    return Network(site)
