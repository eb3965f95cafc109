"""Every page. The routes and the navigation derive from this list."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from billing_assets.core.cost_model import Counting
from billing_assets.reports import unit_costs
from billing_assets.web.pages import (
    attribution,
    close,
    forecast,
    health,
    history,
    incidents,
    llm,
    margin,
    overview,
    queries,
    savings,
    unit_economics,
)
from billing_assets.web.questions import (
    AllDaysQuestion,
    ForecastQuestion,
    HistoryQuestion,
    IncidentQuestion,
    MeasuredQuestion,
    Question,
)
from billing_assets.web.report_questions import CloseQuestion, MarginMonthQuestion, SavingsQuestion

GROUPS = ("Overview", "Explore", "Forecast", "Margin", "Savings", "Close", "Health")
"""The top entries of the navigation. Each leads to the first of its pages."""


@dataclass(frozen=True)
class Page:
    path: str
    """With a `{name}` in it, the page is not in the navigation, and `gather` gets that part as a keyword."""
    title: str
    group: str
    question: type[Question]
    template: str
    gather: Callable[..., Mapping[str, Any]]
    """From a `Reading` and the question, what the template shows. Under `carried`, other dates for its links."""
    measures: tuple[Counting, ...] = ()
    """Those that it can be shown in."""
    dates: tuple[str, ...] = ("from", "to")
    """The parameters that it takes over from the page before."""

    @property
    def is_listed(self) -> bool:
        return "{" not in self.path


_ALL = tuple(Counting)

PAGES = (
    Page("/", "Overview", "Overview", MeasuredQuestion, "overview.html", overview.gather, _ALL, dates=("to",)),
    Page("/history", "Cost", "Explore", HistoryQuestion, "history.html", history.gather, _ALL),
    Page("/incidents", "Incidents", "Explore", AllDaysQuestion, "incidents.html", incidents.gather_list),
    Page("/incidents/{incident_id}", "Incident", "Explore", IncidentQuestion, "incident.html", incidents.gather_one),
    Page("/llm", "LLM cost", "Explore", MeasuredQuestion, "llm.html", llm.gather, _ALL),
    Page(
        "/attribution",
        "Attribution",
        "Explore",
        MeasuredQuestion,
        "attribution.html",
        attribution.gather,
        attribution.MEASURES,
    ),
    Page("/forecast", "Forecast", "Forecast", ForecastQuestion, "forecast.html", forecast.gather, _ALL, dates=("to",)),
    Page("/margin", "Margin", "Margin", MarginMonthQuestion, "margin.html", margin.gather),
    Page(
        "/unit-economics",
        "Unit economics",
        "Margin",
        MeasuredQuestion,
        "unit_economics.html",
        unit_economics.gather,
        unit_costs.MEASURES,
    ),
    Page("/savings", "Savings", "Savings", SavingsQuestion, "savings.html", savings.gather, dates=("to",)),
    Page("/queries", "Queries", "Savings", Question, "queries.html", queries.gather),
    Page("/close", "Close", "Close", CloseQuestion, "close.html", close.gather, dates=("to",)),
    Page("/health", "Sources", "Health", Question, "health.html", health.gather),
)
