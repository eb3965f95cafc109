"""The real app on a loopback port, with the test's clock."""

import csv
import io
import socket
from contextlib import contextmanager
from threading import Thread

import httpx
import uvicorn

from billing_assets.web.app import create_app
from billing_assets.web.pages import catalog
from billing_assets.web.workers import Threads

API = "/admin/billing"
PAGES = tuple(page.path for page in catalog.PAGES if page.is_listed)
TOKEN = "a-token-that-is-long-enough"
HOSTILE = "=<b>x</b><a href='/docs'>y</a>{{7}}%{x}"


@contextmanager
def serving(site, token=None, workers=Threads):
    """Yields a client for it. Threads start quicker than the processes of `billing serve`."""
    app = create_app(site.project, token, workers(site.project))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def get(client, route, **parameters):
    response = client.get(f"{API}/{route}", params={name.rstrip("_"): value for name, value in parameters.items()})
    assert response.status_code == 200, response.text
    return response.json()


def csv_rows(response):
    assert response.headers["content-type"].startswith("text/csv"), response.text
    return list(csv.DictReader(io.StringIO(response.text)))
