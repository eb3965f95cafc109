import pytest

from tests.vendors.sheet.sheets import Kept


@pytest.fixture
def kept(site):
    """Its clock says 20 July 2026."""
    return Kept(site)
