"""The sign-in form, and signing out."""

from datetime import timedelta
from typing import Annotated
from urllib.parse import quote_plus

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.routing import compile_path

from billing_assets.web.access import BROWSER_COOKIE, SESSION_COOKIE, Lock
from billing_assets.web.pages.catalog import PAGES
from billing_assets.web.rendering import render
from billing_assets.web.sessions import SESSION_LENGTH
from billing_assets.web.throttle import ThrottledError

CHALLENGE = {"WWW-Authenticate": "Bearer"}

_OWN_PATHS = [compile_path(path)[0] for path in ("/docs", *(page.path for page in PAGES))]
_LONGEST_DESTINATION = 6000  # It must fit in the form's body, beside the token.
_BROWSER_KNOWN_FOR = timedelta(days=365)


def form(destination: str, status: int, refusal: str = "") -> Response:
    page = render("sign_in.html", destination=_own_page(destination), refusal=refusal)
    return HTMLResponse(page, status, CHALLENGE if status == 401 else None)


def _own_page(destination: str) -> str:
    """The page to go to after signing in. It must be ours, or the form would be an open redirect."""
    path = destination.partition("#")[0].partition("?")[0]
    is_ours = any(each.fullmatch(path) for each in _OWN_PATHS) and "\\" not in path and destination.isprintable()
    return destination.removesuffix("?") if is_ours and len(quote_plus(destination)) <= _LONGEST_DESTINATION else "/"


def sign_in_routes(lock: Lock) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/sign-in")
    def empty_form() -> Response:
        return form("/", 200)

    @router.post("/sign-in")
    def sign_in(
        request: Request, token: Annotated[str, Form()] = "", destination: Annotated[str, Form()] = "/"
    ) -> Response:
        try:
            if not lock.fits_form(request, token):
                return form(destination, 401, "That is not the token.")
        except ThrottledError as error:
            refusal = form(destination, 429, str(error))
            refusal.headers["Retry-After"] = str(error.seconds)
            return refusal
        lock.sessions.end(request.cookies.get(SESSION_COOKIE, ""))
        response = RedirectResponse(_own_page(destination), 303)
        for name, value, lasts, path in (
            (SESSION_COOKIE, lock.sessions.begin(), SESSION_LENGTH, "/"),
            (BROWSER_COOKIE, lock.new_browser_mark(), _BROWSER_KNOWN_FOR, "/sign-in"),
        ):
            response.set_cookie(
                name,
                value,
                max_age=int(lasts.total_seconds()),
                path=path,
                secure="https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto")),
                httponly=True,
                # Strict would ask for the token again after every link from Slack or mail.
                samesite="lax",
            )
        return response

    @router.post("/sign-out")
    def sign_out(request: Request) -> Response:
        lock.sessions.end(request.cookies.get(SESSION_COOKIE, ""))
        response = RedirectResponse("/sign-in", 303)
        response.delete_cookie(SESSION_COOKIE)
        return response

    return router
