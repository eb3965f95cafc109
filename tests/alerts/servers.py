"""A Slack and a mail server on loopback."""

import json
import socket
import time
from contextlib import contextmanager, suppress
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

WEBHOOK_SECRET, BOT_TOKEN, PASSWORD = "webhook-s3cret", "xoxb-t0ken-s3cret", "mail-s3cret"


@contextmanager
def slack_server():
    """Gives the queued `replies` first, and then behaves as Slack documents, with `room` for so much text."""
    slack = SimpleNamespace(messages=[], replies=[], room=None, on_post=lambda: None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
            slack.on_post()
            status, reply, headers = slack.replies.pop(0) if slack.replies else (*self.answer(body), {})
            if status is None:
                return
            content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            kind = "text/html" if isinstance(reply, str) else "application/json"
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def answer(self, body):
            is_api = self.path.startswith("/api/")
            if is_api and self.headers["Authorization"] != f"Bearer {BOT_TOKEN}":
                return 200, {"ok": False, "error": "invalid_auth"}
            if self.path == "/api/auth.test":
                return 200, {"ok": True}
            if not is_api and not self.path.endswith(WEBHOOK_SECRET):
                return 404, "no_service"
            if not body.get("text"):
                return 400, "no_text"
            if len(body["blocks"]) > 50 or not all(0 < len(each["text"]["text"]) <= 3000 for each in body["blocks"]):
                return 400, "invalid_blocks"
            if slack.room and sum(len(each["text"]["text"]) for each in body["blocks"]) > slack.room:
                return (200, {"ok": False, "error": "msg_blocks_too_long"}) if is_api else (400, "invalid_blocks")
            slack.messages.append(body)
            return 200, {"ok": True} if is_api else "ok"

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        slack.url = f"http://127.0.0.1:{server.server_port}"
        slack.webhook = f"{slack.url}/services/T0/B0/{WEBHOOK_SECRET}"
        yield slack
        server.shutdown()


@contextmanager
def dripping_server(*answers, start):
    """Greets and answers line by line, and then follows `start` with byte after byte, for ever. Yields its port."""

    class Handler(StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                for answer in answers:
                    self.wfile.write(answer + b"\r\n")
                    while self.rfile.readline() not in (b".\r\n", b"") and answer.startswith(b"354"):
                        pass
                self.wfile.write(start)
                while is_open:
                    self.wfile.write(b"x")
                    time.sleep(0.05)

    is_open = True
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            is_open = False
            server.shutdown()


class Mailbox:
    def __init__(self):
        self.messages = []
        self.recipients = []
        self.busy = set()
        self.is_down = False

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@") and address not in self.busy:
            return "550 No such user"
        if address in self.busy:
            return "451 Greylisted"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.is_down:
            return "451 Try again later"
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def mail_server(**tls):
    mailbox = Mailbox()
    with socket.create_server(("127.0.0.1", 0)) as free:
        mailbox.port = free.getsockname()[1]
    controller = Controller(
        mailbox,
        hostname="127.0.0.1",
        port=mailbox.port,
        authenticator=lambda *given: AuthResult(success=given[-1].password == PASSWORD.encode(), handled=False),
        auth_require_tls=False,
        **tls,
    )
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
