"""The pages' routes."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Request, Response

from billing_assets.reports.report import Report
from billing_assets.web.pages import health, history, overview, queries, unit_economics
from billing_assets.web.pages.ranges import ready_ranges
from billing_assets.web.questions import HistoryQuestion, MeasuredQuestion, Question
from billing_assets.web.reading import Reading, Reply
from billing_assets.web.rendering import render
from billing_assets.web.replies import Replies

QuestionT = TypeVar("QuestionT", bound=Question)

router = APIRouter(include_in_schema=False)


@router.get("/")
def overview_page(request: Request, question: Annotated[MeasuredQuestion, Query()]) -> Response:
    return _show(request, question, "overview.html", overview.gather)


@router.get("/history")
def history_page(request: Request, question: Annotated[HistoryQuestion, Query()]) -> Response:
    return _show(request, question, "history.html", history.gather)


@router.get("/unit-economics")
def unit_economics_page(request: Request, question: Annotated[MeasuredQuestion, Query()]) -> Response:
    return _show(request, question, "unit_economics.html", unit_economics.gather)


@router.get("/queries")
def queries_page(request: Request, question: Annotated[Question, Query()]) -> Response:
    return _show(request, question, "queries.html", queries.gather)


@router.get("/health")
def health_page(request: Request, question: Annotated[Question, Query()]) -> Response:
    return _show(request, question, "health.html", health.gather)


def _show(
    request: Request, question: QuestionT, template: str, gather: Callable[[Reading, QuestionT], Mapping[str, Any]]
) -> Response:
    frame = {"path": request.scope["path"], **request.app.state.frame}
    replies: Replies = request.app.state.replies
    return replies.answer(request, question, partial(_page, question, template, gather, frame))


def _page(
    question: QuestionT,
    template: str,
    gather: Callable[[Reading, QuestionT], Mapping[str, Any]],
    frame: Mapping[str, Any],
    reading: Reading,
) -> Reply:
    """Every section of every report that the page gathered is a table, `report.section`, and so also a CSV."""
    found = gather(reading, question)
    reports = {name: value for name, value in found.items() if isinstance(value, Report)}
    tables = {f"{name}.{section.key}": section for name, report in reports.items() for section in report.sections}
    if question.format == "csv":
        return reading.csv(tables, question.table)
    ranges = ready_ranges(reading.project)
    page = render(template, asked=question.parameters, reading=reading, ranges=ranges, tables=tables, **frame, **found)
    return Reply(page.encode(), "text/html")
