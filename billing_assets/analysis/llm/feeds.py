"""The mart of LLM cost, and the sources that it depends on."""

from billing_assets.analysis.completeness.days import BY_APP, SourceDay, cost_days
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

LLM_COST = "billing_marts.daily_llm_cost"
TOKEN_SOURCES = ("anthropic", "openai")
"""The types of source that give tokens."""


def llm_days(reader: Reader, project: Project, window: Window) -> list[SourceDay]:
    """The days of each feed that has ever had LLM cost, so that one which has stopped is a gap and not a fall."""
    rows = reader.query(
        f"select distinct source, vendor from {reader.table(LLM_COST)} where {within('usage_date', project.history)}"
    )
    feeds = {(row["source"], row["vendor"]) for row in rows}
    return [
        day
        for day in cost_days(reader, project, window, by=BY_APP)
        if (day.source, day.vendor) in feeds or day.vendor in TOKEN_SOURCES
    ]
