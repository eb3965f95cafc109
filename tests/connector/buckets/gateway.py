"""Stands between a real client and a server on loopback, to count its requests and to spoil some."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit

Answer = tuple[int, dict[str, str], bytes]

# As each cloud words a missing permission. The emulators know no roles.
_XML = '<?xml version="1.0" encoding="utf-8"?><Error><Code>{}</Code><Message>{}</Message></Error>'
_UNAUTHORIZED = "This request is not authorized to perform this operation using this permission."
DENIALS: dict[str, Answer] = {
    "s3": (403, {"Content-Type": "application/xml"}, _XML.format("AccessDenied", "Access Denied").encode()),
    "gs": (403, {}, json.dumps({"error": {"code": 403, "message": "The caller does not have access."}}).encode()),
    "az": (
        403,
        {"Content-Type": "application/xml", "x-ms-error-code": "AuthorizationPermissionMismatch"},
        _XML.format("AuthorizationPermissionMismatch", _UNAUTHORIZED).encode(),
    ),
}


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, list[str]]
    headers: dict[str, str]

    @property
    def listed(self) -> str | None:
        """The prefix, if this is a listing."""
        is_listing = "list-type" in self.query or self.query.get("comp") == ["list"] or self.path.endswith("/o")
        return self.query.get("prefix", [""])[0] if is_listing else None

    @property
    def is_for_object(self) -> bool:
        """Before it lists, the client for Azure asks what kind of account this is."""
        return self.listed is None and "action" not in self.query

    @property
    def is_download(self) -> bool:
        is_metadata = "/storage/v1/" in self.path and self.query.get("alt") != ["media"]
        return self.method == "GET" and self.is_for_object and not is_metadata

    @property
    def key(self) -> str:
        return re.sub(r"^.*?/test-\w+/(o/)?", "", self.path)


class Gateway(ThreadingHTTPServer):
    def __init__(self, upstream: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.address = upstream, f"127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.meddle: Callable[[Request], Answer | None] = lambda request: None
        """Sees each request first, and may answer in the server's place."""
        self.cuts: list[int] = []
        """The next downloads break off after so many bytes."""
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def downloads(self) -> list[str]:
        """The keys fetched since this was last asked."""
        requests, self.requests = self.requests, []
        return sorted(request.key for request in requests if request.is_download)

    def handle_error(self, request, client_address) -> None:
        """A client that gave up is no error here."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, unquote(url.path), parse_qs(url.query), headers)
        self.rfile.read(int(headers.get("content-length", 0)))
        self.server.requests.append(request)
        status, headers, body = self.server.meddle(request) or self._forward()
        if self.command == "HEAD" and status >= 400:  # no body, and so no type
            headers = {name: value for name, value in headers.items() if name.lower() != "content-type"}
        self.send_response_only(status, self.responses[status][0])
        length = next((value for name, value in headers.items() if name.lower() == "content-length"), len(body))
        for name, value in headers.items():
            if name.lower() not in ("content-length", "transfer-encoding", "connection", "keep-alive"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(length))
        self.send_header("Connection", "close")
        self.end_headers()
        if request.is_download and self.server.cuts:
            body = body[: self.server.cuts.pop(0)]
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_POST = do_GET

    def _forward(self) -> Answer:
        connection = HTTPConnection(self.server.upstream, timeout=30)
        connection.request(self.command, self.path, headers=dict(self.headers))
        with connection.getresponse() as reply:
            answer = reply.status, dict(reply.getheaders()), reply.read()
        connection.close()
        return answer
