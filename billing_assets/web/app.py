"""The web application, assembled."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles

from billing_assets.project import Project
from billing_assets.web.access import Lock
from billing_assets.web.api import routes as api
from billing_assets.web.api.own_dimensions import add_beside_app
from billing_assets.web.guard import Guard
from billing_assets.web.pages.navigation import navigation
from billing_assets.web.pages.routes import page_routes
from billing_assets.web.problems import explain_problems
from billing_assets.web.reference import describe_routes
from billing_assets.web.rendering import PLOTLY_PATH, STATIC, render
from billing_assets.web.replies import Replies
from billing_assets.web.sign_in import sign_in_routes
from billing_assets.web.workers import Workers

_LARGEST_BODY = 8192


def create_app(project: Project, token: str | None, workers: Workers) -> FastAPI:
    """With no token, the app answers only requests that are addressed to this machine. It closes the workers."""
    lock = Lock(token, project.settings.state_folder / "sessions", project.clock) if token else None

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        workers.close()

    app = FastAPI(
        title="billing-assets",
        version=version("billing-assets"),
        description=api.DESCRIPTION,
        # FastAPI's own documentation pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        max_body_size=_LARGEST_BODY,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.replies = Replies(project, workers)
    app.state.frame = {"is_sample": project.settings.demo, "can_sign_out": lock is not None, "navigation": navigation()}
    app.add_middleware(Guard, lock=lock)
    explain_problems(app)
    app.include_router(api.router)
    app.include_router(page_routes())
    if lock:
        app.include_router(sign_in_routes(lock))
    app.mount("/static", StaticFiles(directory=STATIC))

    @cache
    def openapi() -> dict[str, Any]:
        document = FastAPI.openapi(app)
        add_beside_app(document, project.settings.own_dimensions)
        return document

    app.openapi = openapi  # type: ignore[method-assign]

    @app.get("/healthz", include_in_schema=False)
    async def healthz() -> dict[str, str]:
        # Never the warehouse: on BigQuery, a probe every few seconds would cost more than everything else.
        return {"status": "ok"}

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        routes = describe_routes(app.openapi())
        return HTMLResponse(render("docs.html", path="/docs", about=app.description, routes=routes, **app.state.frame))

    @app.get(PLOTLY_PATH, include_in_schema=False)
    def plotly() -> Response:
        package = find_spec("plotly")
        assert package and package.origin
        script = Path(package.origin).with_name("package_data") / "plotly.min.js"
        return FileResponse(script, headers={"Cache-Control": "private, max-age=31536000, immutable"})

    return app
