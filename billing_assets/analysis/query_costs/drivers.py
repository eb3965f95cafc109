"""Naming the queries behind a rise in the bill's BigQuery line."""

from collections.abc import Collection
from datetime import date
from decimal import Decimal

from billing_assets.analysis.query_costs.factors import Change, at_latest_pace, name_query, typical
from billing_assets.analysis.query_costs.usage import History, has_query_source, read_history
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import dollars
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader

_USUAL_DAYS = 28
_LEAST_USD = Decimal(1)
_LEAST_SHARE = Decimal("0.1")
_MOST_LINES = 3


def query_driver_lines(reader: Reader, project: Project, days: Collection[date]) -> dict[date, list[str]]:
    """For rises that began on each of these days."""
    if not days or not has_query_source(project):
        return {}
    history = read_history(reader, Window.spanning(days).reaching_back(_USUAL_DAYS), _LEAST_USD)
    return {day: driver_lines(history, day, is_unfinished=day >= project.today) for day in days}


def driver_lines(history: History, day: date, *, is_unfinished: bool) -> list[str]:
    earlier = [each for each in history.days if each in Window.ending(day - DAY, _USUAL_DAYS)]
    if not earlier:
        return []
    usual = {key: typical(map(shape.on, earlier)) for key, shape in history.shapes.items()}
    rises = {key: shape.on(day).cost_usd - usual[key].cost_usd for key, shape in history.shapes.items()}
    least = max(_LEAST_USD, _LEAST_SHARE * sum(rise for rise in rises.values() if rise > 0))
    lines = []
    for key in sorted((key for key in rises if rises[key] >= least), key=lambda key: -rises[key])[:_MOST_LINES]:
        shape = history.shapes[key]
        last_hour = history.last_hour_of(day) if is_unfinished else 23
        change = Change(usual[key], at_latest_pace(shape.on(day), usual[key], last_hour, is_unfinished=is_unfinished))
        lines.append(
            f"Query {name_query(shape, shape.owners[day])} added {dollars(rises[key])} at list price: "
            f"{change.describe(recurs=change.is_on_a_schedule)}."
        )
    return lines
