"""Saying what a failed dbt test found. dbt itself only counts the rows."""

from collections import defaultdict
from dataclasses import replace
from datetime import date
from decimal import Decimal

from billing_assets.analysis.completeness.days import list_days
from billing_assets.core.errors import WarehouseError
from billing_assets.pipeline.build.dbt_command import NodeResult
from billing_assets.warehouse.interface import Reader, Row

_MOST_ROWS = 5000
_MOST_FINDINGS = 10


def with_failing_rows(reader: Reader, result: NodeResult) -> NodeResult:
    """Runs the test's query again, so only a failure costs a second query."""
    if result.status != "fail" or not result.sql:
        return result
    try:
        rows = reader.query(f"select * from (\n{result.sql}\n) as failing limit {_MOST_ROWS}")
    except WarehouseError:
        return result  # the test's failure is the news, not this one
    return replace(result, message=_summarize(rows) or result.message)


def _summarize(rows: list[Row]) -> str:
    """Rows that differ only in their day are told once, with their days."""
    days: dict[str, list[date]] = defaultdict(list)
    for row in rows:
        day = row["usage_date"] if isinstance(row.get("usage_date"), date) else None
        told = {name: value for name, value in row.items() if value is not None and value is not day}
        days[", ".join(f"{name} {_plain(value)}" for name, value in told.items())] += [day] if day else []
    findings = sorted(f"{what} on {list_days(when, most=10)}".strip() if when else what for what, when in days.items())
    more = [f"and {len(findings) - _MOST_FINDINGS} more"] if len(findings) > _MOST_FINDINGS else []
    return "; ".join(findings[:_MOST_FINDINGS] + more)


def _plain(value: object) -> str:
    return f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)
