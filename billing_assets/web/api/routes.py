"""The routes. Each names a report and the shape that it is sent in."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from billing_assets.analysis.completeness.days import source_days
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.reports import (
    activity,
    anomalies,
    close,
    coverage,
    credits,
    explain,
    forecast,
    freshness,
    incident,
    llm,
    margin,
    overview,
    queries,
    reconciliation,
    savings,
    slices,
    top_drivers,
    unit_costs,
)
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Report, Section
from billing_assets.warehouse.interface import Reader
from billing_assets.web.api import replies
from billing_assets.web.api.schema import Envelope
from billing_assets.web.problems import API_PREFIX
from billing_assets.web.questions import (
    AllDaysQuestion,
    DailyQuestion,
    DriversQuestion,
    ForecastQuestion,
    IncidentQuestion,
    MeasuredQuestion,
    Question,
    TargetQuestion,
)
from billing_assets.web.reading import Reading, Reply
from billing_assets.web.replies import Replies
from billing_assets.web.report_questions import USUAL_MERCHANTS, CloseQuestion, MerchantsQuestion, SavingsQuestion

DESCRIPTION = (
    "Read-only. Money is a decimal string of US dollars, null is unknown, and days are UTC. "
    "When the server has a token, send it as `Authorization: Bearer`."
)


class Problem(BaseModel):
    detail: str


_PROBLEMS = {401: "The token is missing or wrong", 422: "A bad parameter", 503: "The warehouse is empty or unreachable"}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/csv": {}}},
    **{status: {"model": Problem, "description": meaning} for status, meaning in _PROBLEMS.items()},
}

# The bearer scheme is here for the OpenAPI document. `Guard` does the checking.
router = APIRouter(prefix=API_PREFIX, responses=_RESPONSES, dependencies=[Depends(HTTPBearer(auto_error=False))])

Days = Annotated[Question, Query()]
Measured = Annotated[MeasuredQuestion, Query()]


@router.get("/daily", response_model=replies.Daily)
def daily(request: Request, question: Annotated[DailyQuestion, Query()]) -> Response:
    """Cost by day or month, with any grouping and filters.

    `label:KEY` is a grouping and a filter too. A filter's value that has never existed is refused.
    """
    build = partial(
        slices.build, by=question.group_by, filters=question.filters, period=question.period, measure=question.measure
    )
    return _send(request, question, build)


@router.get("/overview", response_model=replies.Overview)
def month_to_date(request: Request, question: Measured) -> Response:
    """The month of `to` so far, against the same days of the month before."""
    return _send(request, question, partial(overview.build, measure=question.measure))


@router.get("/top-drivers", response_model=replies.TopDrivers)
def drivers(request: Request, question: Annotated[DriversQuestion, Query()]) -> Response:
    """The costliest services in the 30 days that end on `to`."""
    return _send(request, question, partial(top_drivers.build, limit=question.limit, measure=question.measure))


@router.get("/explain", response_model=replies.Explanation)
def explanation(request: Request, question: Annotated[TargetQuestion, Query()]) -> Response:
    """Why cost changed: against the same days of last month if `from` is a 1st, else against the days just before.

    The amounts are billed cost unless `measure` chooses another.
    """
    return _send(request, question, partial(_against_default, question.filters, question.measure or Counting.BILLED))


@router.get("/forecast", response_model=replies.Forecast)
def month_end(request: Request, question: Annotated[ForecastQuestion, Query()]) -> Response:
    """Each vendor's month-end forecast with its range, and each budget, as they stood on `to`."""
    return _send(request, question, partial(_forecast, question))


@router.get("/credits", response_model=replies.Credits)
def credit_balances(request: Request, question: Annotated[AllDaysQuestion, Query()]) -> Response:
    """Each grant's balance and end as they stood on `to`, and the promotional credits used in each month."""
    return _send(request, question, credits.build)


@router.get("/anomalies", response_model=replies.Anomalies)
def anomalous_days(request: Request, question: Days) -> Response:
    """Days that were out of band, and the incidents that they belong to."""
    return _send(request, question, anomalies.build)


@router.get(
    "/incidents/{incident_id}",
    response_model=replies.OneIncident,
    responses={404: {"model": Problem, "description": "No incident has this id"}},
)
def one_incident(request: Request, incident_id: str, question: Annotated[IncidentQuestion, Query()]) -> Response:
    """One incident: its days against what was expected, the resources that moved, and its queries with their fixes."""
    return _send(request, question, partial(incident.by_id, incident_id=incident_id))


@router.get("/unit-economics", response_model=replies.UnitEconomics)
def unit_economics(request: Request, question: Measured) -> Response:
    """The next three routes in one reply, and the latest month with its merchants on the same days."""
    return _send(request, question, partial(unit_costs.build, measure=question.measure))


@router.get("/unit-economics/daily", response_model=replies.DailyUnitCosts)
def daily_unit_costs(request: Request, question: Measured) -> Response:
    """Each unit metric by day."""
    return _send(request, question, partial(_alone, unit_costs.daily, question.measure))


@router.get("/unit-economics/monthly", response_model=replies.MonthlyUnitCosts)
def monthly_unit_costs(request: Request, question: Measured) -> Response:
    """Each unit metric for each month that the days touch."""
    return _send(request, question, partial(_alone, unit_costs.monthly, question.measure))


@router.get("/unit-economics/merchants", response_model=replies.MerchantCosts)
def merchant_costs(request: Request, question: Measured) -> Response:
    """Each merchant's share of cost, largest first. The rows sum to the bill."""
    return _send(request, question, partial(_alone, unit_costs.merchants, question.measure))


@router.get("/queries", response_model=replies.Queries)
def query_costs(request: Request, question: Days) -> Response:
    """The costliest BigQuery query shapes, with advice. They explain the bill's BigQuery line and don't add to it."""
    return _send(request, question, queries.build)


@router.get("/coverage", response_model=replies.Coverage)
def attribution_coverage(request: Request, question: Days) -> Response:
    """Cost that lacks an env or an app, the largest such items, and a rule for each."""
    return _send(request, question, coverage.build)


@router.get("/margin", response_model=replies.Margin)
def margin_by_merchant(request: Request, question: Annotated[MerchantsQuestion, Query()]) -> Response:
    """Revenue against the underlying cost of serving, by month and merchant, with the losers first."""
    limit = question.limit or (None if question.format == "csv" else USUAL_MERCHANTS)
    return _send(request, question, partial(margin.build, limit=limit))


@router.get("/llm", response_model=replies.Llm)
def llm_cost(request: Request, question: Measured) -> Response:
    """What language models cost by vendor, model, key and app, and whether prompt caching pays."""
    return _send(request, question, partial(llm.build, measure=question.measure))


@router.get("/savings", response_model=replies.Savings)
def possible_savings(request: Request, question: Annotated[SavingsQuestion, Query()]) -> Response:
    """What could be saved as of `to`, largest first, and what has been. The amounts to be had are estimates."""
    return _send(request, question, savings.build)


@router.get("/close", response_model=replies.Close)
def closed_month(request: Request, question: Annotated[CloseQuestion, Query()]) -> Response:
    """A closed month's frozen statement, and what has changed since. A month that is not closed has no rows."""
    return _send(request, question, partial(close.build, month=question.month))


@router.get("/freshness", response_model=replies.Freshness)
def source_freshness(request: Request, question: Days) -> Response:
    """How current each source is now, whatever days are asked for."""
    return _send(request, question, freshness.build)


@router.get("/activity", response_model=replies.Activity)
def pipeline_activity(request: Request, question: Days) -> Response:
    """Runs, errors, alerts, and which source has which days."""
    return _send(request, question, activity.build)


@router.get("/reconciliation", response_model=replies.Reconciliation)
def reconciled(request: Request, question: Days) -> Response:
    """Our totals beside the vendors' own, and past days that changed."""
    return _send(request, question, reconciliation.build)


def _against_default(
    filters: Mapping[str, str], measure: Counting, reader: Reader, project: Project, window: Window
) -> Report:
    return explain.build(reader, project, window, explain.default_baseline(window), filters, measure=measure)


def _forecast(question: ForecastQuestion, reader: Reader, project: Project, window: Window) -> Report:
    return forecast.build(reader, project, window, question.measure, question.months_from(project.today))


def _alone(
    section: Callable[..., Section], measure: Counting | None, reader: Reader, project: Project, window: Window
) -> Report:
    days = source_days(reader, project, window)
    notes = [*describe_gaps(days), *not_included(reader, project, window, days)]
    return Report(window, [section(reader, project, window, measure=measure)], notes)


def _send(request: Request, question: Question, build: Callable[[Reader, Project, Window], Report]) -> Response:
    cached: Replies = request.app.state.replies
    return cached.answer(request, question, partial(_reply, question, build, request.scope["route"].response_model))


def _reply(
    question: Question, build: Callable[[Reader, Project, Window], Report], model: type[Envelope], reading: Reading
) -> Reply:
    report = build(*reading.basis)
    tables = {name: section for name, section in report.tables.items() if name in model.model_fields}
    if question.format == "csv":
        return reading.csv(tables, question.table)
    envelope = {
        "from": report.window.start,
        "to": report.window.last,
        "built_at": reading.built_at,
        "read_at": reading.read_at,
        "is_sample": reading.project.settings.demo,
        "notes": report.notes,
    }
    reply = model.model_validate(envelope | {name: section.rows for name, section in tables.items()})
    return Reply(reply.model_dump_json(by_alias=True, exclude_unset=True).encode(), "application/json")
