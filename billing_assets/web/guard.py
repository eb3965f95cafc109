"""What every request passes first, and the sign-in form."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from billing_assets.web.access import SESSION_COOKIE, SESSION_LENGTH, TOKEN_VARIABLE, Lock, names_this_machine
from billing_assets.web.pages.catalog import PAGES
from billing_assets.web.problems import is_for_api, problem
from billing_assets.web.rendering import render

OPEN_PATHS = ("/healthz", "/sign-in")
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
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
            if names_this_machine(request.headers.get("host", "")):
                return None
            advice = f"The Host header must name this machine. To serve under another name, set {TOKEN_VARIABLE}."
            return problem(request, 400, "Unknown host", advice)
        if request.scope["path"] in OPEN_PATHS or self._lock.admits(request):
            return None
        if is_for_api(request):
            refusal = problem(request, 401, "Not signed in", "Send the admin token as `Authorization: Bearer`.")
            refusal.headers.update(_CHALLENGE)
            return refusal
        return _form(f"{request.scope['path']}?{request.scope['query_string'].decode('latin-1')}", 401)


def _form(destination: str, status: int, *, was_refused: bool = False) -> Response:
    page = render("sign_in.html", destination=_own_page(destination), was_refused=was_refused)
    return Response(page, status, _CHALLENGE if status == 401 else None, "text/html")


def _own_page(destination: str) -> str:
    """The page to go to after signing in. It must be ours, or the form would be an open redirect."""
    paths = ("/docs", *(page.path for page in PAGES))
    return destination.removesuffix("?") if destination.partition("?")[0] in paths else "/"


def sign_in_routes(lock: Lock) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/sign-in")
    def form() -> Response:
        return _form("/", 200)

    @router.post("/sign-in")
    def sign_in(
        request: Request, token: Annotated[str, Form()] = "", destination: Annotated[str, Form()] = "/"
    ) -> Response:
        if not lock.fits(token):
            return _form(destination, 401, was_refused=True)
        response = RedirectResponse(_own_page(destination), 303)
        response.set_cookie(
            SESSION_COOKIE,
            lock.new_session(),
            max_age=int(SESSION_LENGTH.total_seconds()),
            secure="https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto")),
            httponly=True,
            # Strict would ask for the token again after every link from Slack or mail.
            samesite="lax",
        )
        return response

    @router.post("/sign-out")
    def sign_out() -> Response:
        response = RedirectResponse("/sign-in", 303)
        response.delete_cookie(SESSION_COOKIE)
        return response

    return router
