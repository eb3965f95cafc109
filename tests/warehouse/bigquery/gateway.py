"""A loopback server in front of the emulator, for faults that must reach dbt's own process or a real socket."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import requests

from tests.warehouse.bigquery.tools import emulator


class Call(BaseHTTPRequestHandler):
    """One request, with the ways to answer it."""

    def forward(self):
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        answer = requests.request(self.command, emulator().url + self.path, data=self.body, headers=headers, timeout=60)
        self.reply(answer.status_code, answer.content, answer.headers.get("Location"))

    def fail_job(self, reason, message):
        error = {"reason": reason, "message": message}
        status = {"state": "DONE", "errorResult": error, "errors": [error]}
        self.answer(json.loads(self.body) | {"status": status})

    def answer(self, body):
        self.reply(200, json.dumps(body).encode())

    def stay_silent(self):
        self.server.closing.wait()

    def drip(self):
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 1000000\r\n\r\n")
            while not self.server.closing.wait(0.02):
                self.wfile.write(b" ")

    def reply(self, status, content, upload_to=None):
        self.send_response(status)
        if upload_to:
            self.send_header("Location", upload_to)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def _serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.decide(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *arguments):
        pass


@contextmanager
def gateway(site):
    """Call before `configure`. Yields the server, whose `decide` is given each call; at first it forwards them."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Call) as server:
        server.decide, server.closing = Call.forward, Event()
        site.warehouse["api_endpoint"] = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
