"""The pages' routes."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from billing_assets.reports.report import Report
from billing_assets.web.pages.catalog import PAGES, Page
from billing_assets.web.pages.navigation import link_to, navigation
from billing_assets.web.pages.ranges import ready_ranges
from billing_assets.web.questions import Question
from billing_assets.web.reading import Reading, Reply
from billing_assets.web.rendering import render
from billing_assets.web.replies import Replies


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    for page in PAGES:
        _add(router, page)
    return router


def _add(router: APIRouter, page: Page) -> None:
    @router.get(page.path)
    def show(request: Request, question: Annotated[page.question, Query()]) -> Response:  # type: ignore[name-defined]
        frame = {"path": request.scope["path"], **request.app.state.frame}
        replies: Replies = request.app.state.replies
        return replies.answer(request, question, partial(_reply, page, question, request.path_params, frame))


def _reply(
    page: Page, question: Question, path_parts: Mapping[str, str], frame: Mapping[str, Any], reading: Reading
) -> Reply:
    """Every section of every report that the page gathered is a table, `report.section`, and so also a CSV."""
    found = page.gather(reading, question, **path_parts)
    reports = {name: value for name, value in found.items() if isinstance(value, Report)}
    tables = {f"{name}.{section.key}": section for name, report in reports.items() for section in report.sections}
    asked = question.parameters
    if question.format == "csv":
        return reading.csv(tables, question.table, partial(_file_words, page, path_parts, asked, reports))
    carried = {**asked, **found.get("carried", {})}
    shared = {
        "page": page,
        "navigation": navigation(page, carried),
        "link_to": partial(link_to, carried),
        "asked": asked,
        "reading": reading,
        "ranges": ready_ranges(reading.project),
        "tables": tables,
    }
    return Reply(render(page.template, **{**frame, **shared, **found}).encode(), "text/html")


def _file_words(
    page: Page, path_parts: Mapping[str, str], asked: Mapping[str, Any], reports: Mapping[str, Report], table: str
) -> list[object]:
    """All that shapes a table, so that two downloads have one name only if they hold the same."""
    days = reports[table.partition(".")[0]].window
    choices = {name: value for name, value in asked.items() if name not in ("from", "to", "format", "table")}
    words = [word for name, value in choices.items() for word in (name.replace(":", "-"), value)]
    return [page.title.lower(), *path_parts.values(), table.replace(".", "-"), *words, days.start, "to", days.last]
