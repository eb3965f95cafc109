import pytest

from tests.api.network import Network


@pytest.fixture
def network(site):
    return Network(site)
