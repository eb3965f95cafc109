"""Over real connections to this machine: the HTTP client, the command and the landing zone."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from billing_assets.connector.api import client as api_client
from billing_assets.connector.api import landing_zone
from billing_assets.core.errors import SourceError
from tests.vendors.api.network import SETTINGS, TOKEN, VENDORS, days, stated

WEEK = days((7, 1), (7, 7))


@contextmanager
def serving(answer):
    """`answer` takes an httpx request. It returns a response, or None to hang until the server stops."""
    stopped = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            response = answer(httpx.Request(self.command, url + self.path, headers=self.headers.items(), content=body))
            if response is None:
                stopped.wait()
                return
            self.send_response(response.status_code)
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.content)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield url
        finally:
            stopped.set()
            server.shutdown()


@contextmanager
def dripping(opening):
    """A server that answers with `opening` and then a byte at a time, so that no socket ever times out."""
    stopped = threading.Event()

    def drip(connection):
        with connection, suppress(OSError):
            connection.sendall(opening)
            while not stopped.wait(0.01):
                connection.sendall(b" ")

    def accept():
        with suppress(OSError):
            while not stopped.is_set():
                threading.Thread(target=drip, args=(server.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.getsockname()[1]}"
        finally:
            stopped.set()
            server.shutdown(socket.SHUT_RDWR)


DRIPS = {"headers": b"HTTP/1.1 200 OK\r\nx-slow: a", "body": b"HTTP/1.1 200 OK\r\ncontent-length: 999999\r\n\r\n{"}


@pytest.mark.parametrize("part", DRIPS)
def test_a_vendor_that_drips_meets_a_deadline_for_the_whole_call(network, monkeypatch, part):
    monkeypatch.setattr(api_client, "DEADLINE_SECONDS", 0.1)
    with dripping(DRIPS[part]) as url:
        network.add("anthropic", settings=f'base_url = "{url}"')
        network.site.transport = None
        with pytest.raises(SourceError, match=r"no complete answer within 0\.1 seconds\. Gave up after 5 tries"):
            network.fetch(WEEK)


def test_a_vendor_that_never_answers_meets_it_too(network, monkeypatch):
    monkeypatch.setattr(api_client, "DEADLINE_SECONDS", 0.1)
    with serving(lambda request: None) as url:
        network.add("anthropic", settings=f'base_url = "{url}"')
        network.site.transport = None
        with pytest.raises(SourceError, match="no complete answer within"):
            network.fetch(WEEK)


@pytest.mark.parametrize("part", DRIPS)
def test_a_bucket_that_drips_meets_a_deadline_for_the_whole_write(network, monkeypatch, part):
    import google.cloud.storage  # noqa: F401  Or the import would use up the deadline.

    monkeypatch.setattr(landing_zone, "DEADLINE_SECONDS", 0.5)
    network.add("github")
    network.configure('landing_zone = "gs://archive"')
    with dripping(DRIPS[part]) as url:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)  # also makes the client anonymous
        with pytest.raises(SourceError, match="landing_zone `gs://archive`: no complete answer"):
            network.fetch(WEEK)


def test_a_cut_connection_and_a_silent_server_are_survived(network, monkeypatch):
    monkeypatch.setattr(api_client, "TIMEOUT", httpx.Timeout(10, read=1))
    faults = [httpx.Response(200, headers={"content-length": "999"}, content=b'{"data": ['), None]
    with (
        serving(lambda request: faults.pop(0) if faults else api(request)) as url,
        serving(lambda request: httpx.Response(400)) as proxy,
    ):
        monkeypatch.setenv("http_proxy", proxy)  # must not be used: it would see the token
        monkeypatch.setenv("no_proxy", "")
        api = network.add("anthropic", settings=f'base_url = "{url}"', largest_page=3)
        network.site.transport = None
        assert stated(network.fetch(WEEK)) == dict.fromkeys(WEEK, 1)
    assert network.site.slept[:2] == [1, 2]


@pytest.mark.slow
def test_doctor_reaches_every_vendor_and_names_the_permission_that_one_lacks(network):
    network.site.now = datetime.now(UTC)

    def answer(request):
        _, vendor, path = request.url.path.split("/", 2) if request.method == "GET" else ("", "railway", "")
        prefix = {"cloudflare": "/client/v4", "datadog": "/api/v2"}.get(vendor, "")
        url = request.url.copy_with(path=f"{prefix}/{path}")
        return network.apis[vendor](
            httpx.Request(request.method, url, headers=request.headers, content=request.content)
        )

    with serving(answer) as url:
        for vendor in VENDORS:
            network.add(vendor, settings=f'{SETTINGS[vendor]}\nbase_url = "{url}/{vendor}"')
        network.apis["github"].token = "another"
        done = network.site.cli("doctor", COLUMNS="400")
    statuses = {line.split()[1]: line.split()[0] for line in done.stdout.splitlines() if len(line.split()) > 1}
    assert [statuses[vendor] for vendor in VENDORS] == ["FAILED" if each == "github" else "ok" for each in VENDORS]
    assert "Administration: read" in done.stdout and TOKEN not in done.stdout + done.stderr
    assert done.returncode == 1


@pytest.mark.parametrize("vendor", VENDORS)
def test_each_reply_lands_in_a_folder_by_vendor_and_day_without_the_token(network, vendor):
    network.add(vendor)
    network.configure('landing_zone = "landing"')
    network.rewrite("", lambda document: document.update(echo=TOKEN) if vendor != "resend" else None)
    network.fetch(WEEK)
    files = list((network.site.folder / "landing" / vendor / "2026/07/20").iterdir())
    kept = [json.loads(file.read_text()) for file in files]
    assert sorted(each["request"]["url"] for each in kept) == sorted(str(each.url) for each in network.requests())
    replies = [{key: value for key, value in each["reply"].items() if key != "echo"} for each in kept]
    assert all(response.json() in replies for _, response in network.exchanges)
    assert not any(TOKEN in file.read_text() for file in files)


@pytest.mark.parametrize(("place", "said"), [("billing.toml/inside", "cannot write"), ("s3://bucket", "must be gs://")])
def test_a_landing_zone_that_cannot_be_written_is_named(network, place, said):
    network.add("github")
    network.configure(f'landing_zone = "{place}"')
    with pytest.raises(SourceError, match=said):
        network.fetch(WEEK)


def test_replies_land_in_a_bucket_through_googles_client(network, monkeypatch):
    uploads, status = [], 200

    def storage(request):
        uploads.append(request)
        return httpx.Response(status, json={})

    network.add("github")
    network.configure('landing_zone = "gs://archive/billing/"')
    with serving(storage) as url:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)  # also makes the client anonymous
        network.fetch(WEEK)
        assert len(uploads) == len(WEEK) + 1  # and the plan
        assert all(b"netAmount" in upload.content for upload in uploads[:-1])
        for upload in uploads:
            assert upload.url.path == "/upload/storage/v1/b/archive/o"
            assert upload.url.params["ifGenerationMatch"] == "0"
            assert b'"billing/github/2026/07/20/github-120000-' in upload.content
        status = 412
        assert network.fetch(WEEK)
        status = 403
        with pytest.raises(SourceError, match=r"roles/storage\.objectCreator"):
            network.fetch(WEEK)
