"""Each test has another `my_assets.py`, where a real process only ever meets one."""

import sys

import pytest


def restored_path():
    path = list(sys.path)
    sys.modules.pop("my_assets", None)
    yield
    sys.path[:] = path


after_each_test = pytest.fixture(restored_path, autouse=True, name="path_of_test")
after_each_file = pytest.fixture(restored_path, autouse=True, name="path_of_file", scope="module")
