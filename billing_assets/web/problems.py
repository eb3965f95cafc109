"""Failures as a sentence: JSON for the API, a page for people."""

import logging
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from billing_assets.core.errors import (
    DatesError,
    NotFoundError,
    NothingBuiltError,
    SettingsError,
    UnknownValueError,
    WarehouseError,
)
from billing_assets.web.pages.navigation import navigation
from billing_assets.web.questions import link
from billing_assets.web.rendering import render

log = logging.getLogger(__name__)

API_PREFIX = "/admin/billing"


def is_for_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith((API_PREFIX, "/openapi.json")))


def problem(request: Request, status: int, title: str, detail: str, advice: str = "", **remedy: Any) -> Response:
    """`remedy` is for the page: `links` that lead on, or the `form` with the parameters to ask again."""
    if is_for_api(request):
        return JSONResponse({"detail": f"{detail} {advice}".strip()}, status)
    page = render("problem.html", navigation=navigation(), title=title, detail=detail, advice=advice, **remedy)
    return HTMLResponse(page, status)


def explain_problems(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    def bad_parameter(request: Request, error: RequestValidationError) -> Response:
        # The value is left out: someone may have pasted a token there.
        causes = [
            f"{each['loc'][1]}: {'unknown parameter' if each['type'] == 'extra_forbidden' else each['msg']}."
            for each in error.errors()
        ]
        return bad_question(request, SettingsError(" ".join(causes).replace("Value error, ", "")))

    @app.exception_handler(SettingsError)
    def bad_question(request: Request, error: SettingsError) -> Response:
        links = {"Start again": request.scope["path"]}
        return problem(request, 422, "That address needs a change", str(error), links=links)

    # These two arise once every parameter has passed its checks, so the page may repeat them.
    @app.exception_handler(DatesError)
    def bad_dates(request: Request, error: DatesError) -> Response:
        return problem(request, 422, "Choose other days", str(error), form=dict(request.query_params))

    @app.exception_handler(UnknownValueError)
    def unknown_value(request: Request, error: UnknownValueError) -> Response:
        instead = partial(link, request.scope["path"], request.query_params)
        links = {f"Show {error.closest}": instead({error.dimension: error.closest})} if error.closest else {}
        links["Remove this filter"] = instead({error.dimension: None})
        return problem(request, 422, "No cost has that name", str(error), links=links)

    @app.exception_handler(NotFoundError)
    def not_found(request: Request, error: NotFoundError) -> Response:
        return problem(request, 404, "Not found", str(error))

    @app.exception_handler(NothingBuiltError)
    def nothing_built(request: Request, error: NothingBuiltError) -> Response:
        return problem(request, 503, "No results yet", str(error), "If a run fails, `billing doctor` names the fix.")

    @app.exception_handler(WarehouseError)
    def unreachable(request: Request, error: WarehouseError) -> Response:
        log.warning("%s", error)
        advice = "Run `billing doctor` where this server runs; it names the fix. Then reload."
        return problem(request, 503, "The warehouse did not answer", str(error), advice)

    @app.exception_handler(Exception)
    def unexpected(request: Request, error: Exception) -> Response:
        return problem(request, 500, "Something went wrong", "The output of `billing serve` has the details.")

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        response = problem(request, error.status_code, error.detail, f"{error.detail}. `/docs` lists the routes.")
        response.headers.update(error.headers or {})
        return response
