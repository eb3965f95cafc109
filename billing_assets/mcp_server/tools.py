"""The tools. Each picks its days and calls a report; its docstring is what the assistant reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import Annotated

from mcp.types import CallToolResult, TextContent
from pydantic import Field

from billing_assets.analysis.completeness.days import worst_status
from billing_assets.analysis.forecast.month import MOST_MONTHS
from billing_assets.core.cost_model import GROUPABLE, Counting
from billing_assets.mcp_server.replies import MOST_ROWS, Answer, as_text, reply
from billing_assets.project import Project
from billing_assets.reports import anomalies, catalog, explain, forecast, incident, margin, savings, slices, sql
from billing_assets.reports.periods import chosen_days, days_to_slice, periods_to_explain
from billing_assets.reports.qualifying import labelled, noting_early_days, with_status
from billing_assets.reports.reading import reading_once
from billing_assets.reports.report import Report

_DIMENSIONS = f"{', '.join(GROUPABLE)}, label:KEY, or one of the company's own"
_INCIDENT_MEASURE = "before credits, with prepayments spread"

First = Annotated[date | None, Field(alias="from", description="The first UTC day, as 2026-09-01.")]
Last = Annotated[date | None, Field(alias="to", description="The last UTC day, included. Default: today.")]
Where = Annotated[
    dict[str, Annotated[str, Field(min_length=1)]] | None,
    Field(description=f'One value for each dimension, as {{"env": "prod"}}. The dimensions are {_DIMENSIONS}.'),
]
Measure = Annotated[
    Counting,
    Field(
        description="billed: what is on the invoice. amortized: with prepayments spread over the days that they buy. "
        "underlying: amortized and before promotional credits, so what running the product costs. "
        "gross: before every credit."
    ),
]
Limit = Annotated[int, Field(ge=1, le=MOST_ROWS, description="The most rows in each list.")]


@dataclass(frozen=True)
class Tools:
    open_project: Callable[[], Project]

    def all(self) -> list[Callable[..., CallToolResult]]:
        return [
            self.costs,
            self.explain,
            self.incidents,
            self.incident,
            self.forecast,
            self.margin,
            self.savings,
            self.schema,
            self.sql,
        ]

    def costs(
        self,
        first: First = None,
        last: Last = None,
        by: Annotated[tuple[str, ...], Field(description=f"What to group by: {_DIMENSIONS}.")] = ("vendor",),
        where: Where = None,
        period: Annotated[slices.Period, Field(description="A row for each day, each month, or all days.")] = "all",
        measure: Measure = Counting.UNDERLYING,
        limit: Limit = 30,
    ) -> CallToolResult:
        """What was spent: any slice of cost, by default the last 30 days by vendor. Start here.

        `total` is the whole slice. The amount asked for is in `cost_usd` if the measure is billed, and else in
        `<measure>_cost_usd`. To find the values that `where` takes, group by that dimension.
        """
        project = self.open_project()
        window = days_to_slice(project, first, last, period)
        with reading_once(project) as reader:
            report = slices.build(reader, project, window, by, where, period, measure)
        report = noting_early_days(report, project, first)
        # Rows by app can be incomplete while their total is not.
        return _result(project, Answer(report, _status(report, "total", "costs"), measure, ["costs"], ["total"]), limit)

    def explain(
        self,
        first: First = None,
        last: Last = None,
        against_from: Annotated[date | None, Field(description="The first day to compare with.")] = None,
        against_to: Annotated[date | None, Field(description="The last day to compare with.")] = None,
        where: Where = None,
        measure: Measure = Counting.UNDERLYING,
        limit: Limit = 10,
    ) -> CallToolResult:
        """How cost changed between two periods, and why: by service and SKU, split into volume and price.

        By default: this month so far against the same days of the last, or last month against the one before while
        this one is too young to judge. A whole month is compared with the month before it.
        Answer from `headline` and `whole`. `totals` and `drivers` are like for like: they leave out days that a
        source has not finished, so they need not match the bill.
        """
        project, filters = self.open_project(), where or {}
        with reading_once(project) as reader:
            window, baseline = periods_to_explain(reader, project, first, last, against_from, against_to)
            report = explain.build(reader, project, window, baseline, filters, most=limit, measure=measure)
        lists = ["drivers", "new_and_vanished", "left_out"]
        # The report has kept its lists short already, with a row for the rest.
        return _result(
            project, Answer(report, _status(report, "whole"), measure, lists, ["whole", "totals"]), MOST_ROWS
        )

    def incidents(self, first: First = None, last: Last = None, limit: Limit = 20) -> CallToolResult:
        """What just got more expensive, or stopped: the open incidents, each with its cause and monthly impact.

        Given days, it lists every incident that touched them, open or over. Amounts are before credits, with
        prepayments spread. A source that lacks days can hide an incident, so `status` and the notes say which do.
        For one incident's resources, queries and fix, use `incident`.
        """
        project = self.open_project()
        window = chosen_days(project, first, last)
        with reading_once(project) as reader:
            if first or last:
                report = anomalies.build(reader, project, window)
            else:
                report = replace(anomalies.open_incidents(reader, project), window=window)
            report, status = with_status(reader, project, report)
        return _result(project, Answer(report, status, _INCIDENT_MEASURE, ["incidents"]), limit)

    def incident(
        self, incident_id: Annotated[str, Field(description="From `incidents`, or an alert.")], limit: Limit = 20
    ) -> CallToolResult:
        """One incident, down to its cause: the resources that moved, the queries behind it, and how to fix them.

        `days` holds each day's cost against what was expected, newest first. Queries' costs are estimates at list
        price, and are part of the BigQuery bill, not on top of it.
        """
        project = self.open_project()
        with reading_once(project) as reader:
            report = incident.by_id(reader, project, project.history, incident_id)
        # Its days start weeks before it does, and those are the ones to cut.
        sections = [replace(each, rows=each.rows[::-1]) if each.key == "days" else each for each in report.sections]
        measure = "estimates at list price" if sections[0].rows[0]["level"] == "query" else _INCIDENT_MEASURE
        answer = Answer(replace(report, sections=sections), _status(report, "days"), measure, [s.key for s in sections])
        return _result(project, answer, limit)

    def forecast(
        self,
        months: Annotated[int, Field(ge=1, le=MOST_MONTHS, description="How many months, from this one.")] = 1,
        measure: Measure = Counting.UNDERLYING,
        limit: Limit = 20,
    ) -> CallToolResult:
        """What this month and later ones will likely cost, in all and by vendor, and how the budgets stand.

        A forecast is an estimate: give its low and high with it. `forecast_usd` is billed cost, and
        `<measure>_forecast_usd` the measure asked for. `period` is the days that have been spent so far.
        """
        project = self.open_project()
        with reading_once(project) as reader:
            report = forecast.build(reader, project, project.history, measure, months)
        answer = Answer(report, _status(report, "total"), measure, ["forecast", "budgets"], ["total"])
        return _result(project, answer, limit)

    def margin(
        self,
        first: First = None,
        last: Last = None,
        month: Annotated[
            str | None, Field(description="Whose merchants to list, as 2026-09. Default: the newest with a margin.")
        ] = None,
        limit: Limit = 20,
    ) -> CallToolResult:
        """Revenue, cost and gross margin by month, and one month's least profitable merchants (customers).

        By default: this month and the last. A merchant's cost is its share of shared costs, not a bill.
        For one merchant, use `sql` on monthly_margin_by_merchant.
        """
        project = self.open_project()
        window = chosen_days(project, first, last) if first or last else margin.usual_days(project)
        with reading_once(project) as reader:
            report, _ = margin.of_one_month(reader, project, window, month)
            report, _ = with_status(reader, project, report)
        lists = ["lowest", "losers_cost", "unmatched"]
        return _result(
            project, Answer(report, _status(report, "months"), Counting.UNDERLYING, lists, ["months"]), limit
        )

    def savings(self, limit: Limit = 10) -> CallToolResult:
        """What could be saved each month, largest first, with the evidence and the change to make; and what has been.

        Every saving to be had is an estimate. `total` sums them all.
        """
        project = self.open_project()
        window = chosen_days(project, None, None, savings.DEFAULT_DAYS)
        with reading_once(project) as reader:
            report, status = with_status(reader, project, savings.build(reader, project, window))
        report = replace(report, sections=[*report.sections, savings.total_section(report)])
        answer = Answer(report, status, Counting.UNDERLYING, ["savings", "realised"], ["total"], without=["advice"])
        return _result(project, answer, limit)

    def schema(
        self, table: Annotated[str | None, Field(description="Such as billing_marts.daily_cost_detail.")] = None
    ) -> CallToolResult:
        """The tables that `sql` can read, and its SQL dialect. Given a table, its columns and what each means."""
        project = self.open_project()
        report = catalog.build(project, table)
        return _result(project, Answer(report, None, None, [], [report.sections[0].key]), MOST_ROWS)

    def sql(self, query: Annotated[str, Field(description="One SELECT.")], limit: Limit = 50) -> CallToolResult:
        """Run one read-only SELECT of the tables in `schema`, for what no other tool answers.

        Prefer `costs`, whose totals know their own status. Here `period` and `status` are of all the data, and a sum
        silently leaves out undelivered days: hold the notes' days against yours. Sum in SQL, since rows are cut.
        """
        project = self.open_project()
        with reading_once(project) as reader:
            report = sql.build(reader, project, query, limit)
        has_more = report.sections[1].rows[0]["is_cut"]
        answer = Answer(report, _status(report, "data"), None, ["rows"], has_more=has_more)
        return _result(project, answer, limit)


def _status(report: Report, *keys: str) -> str:
    """With no row to judge by, nothing is known."""
    rows = [row for key in keys for row in report.rows[key]]
    return worst_status(row["status"] for row in rows) if rows else "incomplete"


def _result(project: Project, answer: Answer, limit: int) -> CallToolResult:
    found = reply(replace(answer, report=labelled(answer.report, project)), limit)
    return CallToolResult(content=[TextContent(type="text", text=as_text(found))], structured_content=found)
