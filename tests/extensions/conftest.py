import sys

import pytest


@pytest.fixture(autouse=True)
def forget_the_users_modules():
    """Each test has another `my_assets.py`, where a real process only ever meets one."""
    path = list(sys.path)
    sys.modules.pop("my_assets", None)
    yield
    sys.path[:] = path
