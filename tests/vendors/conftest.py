import pytest


@pytest.fixture(autouse=True)
def _quick_loads(unpublished):
    pass
