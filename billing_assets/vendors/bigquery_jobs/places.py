"""Which days to read for each project and region, as these come and go in the settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.vendors.bigquery_jobs import BigQueryJobs, Place
from billing_assets.vendors.bigquery_jobs.tables import RUNS


@dataclass(frozen=True)
class ReadPlan:
    days: Mapping[Place, list[date]]
    shared: list[date]
    """Those of the days whose stored runs may include some of a place that is not read for them now."""
    memo: Mapping[str, Any]
    notes: list[str]


def plan_reading(source: BigQueryJobs, window: Window, context: FetchContext) -> ReadPlan:
    """A job that runs for weeks keeps its own day open. The final days after it need not be paid for again."""
    history, places = context.history[RUNS.name], set(source.places)
    final = {part.usage_date for part in history if part.is_final and context.is_ordinary}
    due = {day for day in window if day not in final or day == context.today}

    # Files may have held any places. Without a record, history is taken to be of today's, and is not paid for again.
    had_files = "files" in context.memo
    known = {(project, region) for project, region in context.memo.get("places", () if had_files else places)}
    dropped_on = str(context.today) if had_files or known - places else context.memo.get("dropped_on", "")
    added = places - known if context.is_ordinary else set()
    earlier = {part.usage_date for part in history if added} - due
    owed = {day for day in earlier if day >= source.history_start(context.today)}

    # Reading stored runs is a paid query, which a routine run is spared.
    shared = owed | {day for day in due if str(day) <= dropped_on or not context.is_ordinary}
    names = ", ".join(f"{project} ({region})" for project, region in sorted(added))
    return ReadPlan(
        {place: sorted(due | owed if place in added else due) for place in source.places},
        sorted(part.usage_date for part in history if part.row_count and part.usage_date in shared),
        {"places": sorted(places & known | added), "dropped_on": dropped_on},
        [f"BigQuery no longer has the jobs of {names} up to {max(earlier - owed)}"] if earlier - owed else [],
    )
