from contextlib import ExitStack
from functools import cache
from uuid import uuid4

import httpx
import pytest

from tests.connector.buckets.gateway import Gateway
from tools.buckets import SCHEMES, Server, running


class Store:
    """A new bucket, and a site whose only credentials and endpoint lead to it."""

    def __init__(self, server: Server, site) -> None:
        self.server, self.site, self.scheme = server, site, server.scheme
        self.name = f"test-{uuid4().hex}"
        self.url = f"{self.scheme}://{self.name}"
        self.gateway = Gateway(server.address)
        server.files.create_dir(self.name)
        site.environ = Server(self.scheme, self.gateway.address).environ

    def put(self, files: dict[str, str | bytes], folder: str = "") -> None:
        for key, content in files.items():
            self.server.put(f"{self.name}/{folder}{key}", content.encode() if isinstance(content, str) else content)

    def vanish(self) -> None:
        if self.scheme == "gs":  # the emulator lacks a call that Arrow makes on the way
            httpx.get(f"http://{self.server.address}/wipe", trust_env=False).raise_for_status()
        else:
            self.server.files.delete_dir(self.name)

    def configure(self, table: str, within: str = ""):
        return self.site.configure(f'start_date = 2026-06-01\n[{table}]\npath = "{self.url}/{within}"\n')


@pytest.fixture(scope="session")
def server_of():
    with ExitStack() as stack:
        yield cache(lambda scheme: stack.enter_context(running(scheme)))


@pytest.fixture(params=SCHEMES)
def store(request, server_of, site):
    store = Store(server_of(request.param), site)
    yield store
    store.gateway.shutdown()
    store.gateway.server_close()
