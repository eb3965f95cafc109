"""What every request passes first."""

from urllib.parse import quote

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from billing_assets.web.access import TOKEN_VARIABLE, Lock, names_this_machine
from billing_assets.web.problems import is_for_api, problem
from billing_assets.web.sign_in import CHALLENGE, form
from billing_assets.web.throttle import ThrottledError

OPEN_PATHS = ("/healthz", "/sign-in", "/static/sign_in.js")
_SET_BY_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_HEADERS = {
    "Cache-Control": "no-store",
    # Plotly styles what it draws inline. No script runs that is not one of our files.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware rather than a dependency, so that a route added later is closed unless it is listed as open."""

    def __init__(self, app: ASGIApp, lock: Lock | None) -> None:
        self._app = app
        self._lock = lock

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        if self._lock is None:
            is_proxied = any(name in request.headers for name in _SET_BY_PROXIES)
            if names_this_machine(request.headers.get("host", "")) and not is_proxied:
                return None
            advice = (
                "The Host header must name this machine. "
                f"To serve under another name, or through a proxy, set {TOKEN_VARIABLE}."
            )
            return problem(request, 400, "Not served without a token", advice)
        try:
            if request.scope["path"] in OPEN_PATHS or self._lock.admits(request):
                return None
        except ThrottledError as error:
            return _not_signed_in(request, 429, str(error), {"Retry-After": str(error.seconds)})
        return _not_signed_in(request, 401, "Send the admin token as `Authorization: Bearer`.", CHALLENGE)


def _not_signed_in(request: Request, status: int, detail: str, headers: dict[str, str]) -> Response:
    asked = f"{quote(request.scope['path'])}?{request.scope['query_string'].decode('latin-1')}"
    refusal = problem(request, status, "Not signed in", detail) if is_for_api(request) else form(asked, status)
    refusal.headers.update(headers)
    return refusal
