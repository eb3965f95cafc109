import gc
import os
import sys
import time
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from hypothesis import settings

from benchmarks.reference import REFERENCE
from billing_assets.connector.buckets.process import BucketProcess
from tests import loopback
from tests.harness import SAMPLE_CLOCKS, Site
from tests.samples import copy_of
from tests.scheduling import Scheduling, in_order
from tests.speed import scratch, stack, warm
from tests.unpublished import publishing_put_off

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

gc.set_threshold(300_000)  # as the command does; dbt runs in this process

# Days are UTC whatever the machine says, so the whole suite runs somewhere else.
os.environ["TZ"] = "America/Los_Angeles"
time.tzset()
os.environ["NO_GCE_CHECK"] = os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or each import of NumPy starts threads that spin
for name in ("DAGSTER_HOME", "BILLING_CONFIG", "BILLING_ADMIN_TOKEN", "SLACK_WEBHOOK_URL", "SLACK_BOT_TOKEN"):
    os.environ.pop(name, None)

loopback.install()
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:  # One on loopback would lead outside.
    del os.environ[name]

# Without bytecode, every process that a test starts would compile what it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
warm.start_on_first_use()
scratch.install()
stack.install()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "site" in item.fixturenames:  # Most load a warehouse, at a third of a second each.
            item.add_marker("slow")
    items[:] = in_order(items)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since each waits for the disk and for servers."""
    return psutil.cpu_count() + 1


def pytest_xdist_make_scheduler(config, log):
    return Scheduling(config, log) if config.getvalue("dist") == "loadfile" else None


def pytest_collection_finish():
    gc.freeze()  # What is imported by now lasts, so the collector need not search it again.


@pytest.fixture(autouse=True)
def buckets_only_on_loopback(monkeypatch):
    """A bucket's client that is not told otherwise would look for credentials, and go to the real cloud."""
    start = BucketProcess.__init__
    endpoints = {"s3": "AWS_ENDPOINT_URL", "gs": "STORAGE_EMULATOR_HOST", "az": "AZURE_STORAGE_CONNECTION_STRING"}

    def guarded(self, address, environ, folder):
        assert "http://127.0.0.1:" in environ.get(endpoints[address.scheme], ""), "use the `store` fixture"
        start(self, address, environ, folder)

    monkeypatch.setattr(BucketProcess, "__init__", guarded)


@pytest.fixture(scope="session")
def reference() -> Path:
    if not (REFERENCE / "data").is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the reference data is not here")
    return REFERENCE


@pytest.fixture
def site(tmp_path, request):
    return Site(tmp_path, lean=bool(request.node.get_closest_marker("lean")))


@pytest.fixture
def unpublished(tmp_path):
    """Makes loading quicker, for a test that is not about publishing: see `tests/unpublished.py`."""
    with publishing_put_off(tmp_path):
        yield


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory):
    """Gives the site of that name, which `build` has built once for all test processes. Only read it.

    BILLING_TEST_SAMPLES names a folder that keeps them from one test run to the next.
    """
    root = tmp_path_factory.getbasetemp()
    root = Path(
        os.environ.get("BILLING_TEST_SAMPLES") or (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root)
    )

    def named(name, now, build):
        site = Site(root / name, now)
        with FileLock(f"{site.folder}.lock"):
            if not (site.folder / "done").exists():
                build(site)
                (site.folder / "done").touch()
        return site

    return named


@pytest.fixture(scope="session")
def sample(shared_site):
    """Gives the sample company at one of `SAMPLE_CLOCKS`."""

    def run(site):
        assert site.configure("demo = true").run() == {}

    return lambda clock: shared_site(clock, SAMPLE_CLOCKS[clock], run)


@pytest.fixture(scope="session")
def demo(sample):
    """The sample company in mid-month. To change it, use `demo_copy`."""
    return sample("mid")


@pytest.fixture
def demo_copy(demo, tmp_path):
    return copy_of(demo, tmp_path)
