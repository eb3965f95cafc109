"""Plan fees that a vendor's API does not report.

Cloudflare lists only current subscriptions, so its fees from before the first run are unknown, and some tokens may not
read a plan at all. This module finds the day from which a source's fees are known. dbt marks the days before it in
`daily_source_status.fees`, which reports and the forecast read through `SourceDay`.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Literal

from billing_assets.connector.api import plan_marks
from billing_assets.project import Project
from billing_assets.warehouse.interface import Row

FeeStatus = Literal["reported", "typed", "unknown"]
"""Typed: the vendor did not report them, but a fixed fee in the settings stands in."""

NOT_REPORTED = "plan fees not reported"
NOT_COMPARED_NOTE = "The plan fees of {vendor} are not compared on days from before it reported them."
_OTHER_WAYS = {"github": " For the days before the plan was first read, `earlier_seats` does the same."}


def unknown_note(feed: str, vendor: str, days: str) -> str:
    return (
        f"{feed} does not show its plan fees for {days}. Add them under [[fixed_fees]] with a `to` day and no "
        f"`service`, as 0 if there were none, and run `billing run`.{_OTHER_WAYS.get(vendor, '')}"
    )


def fees_reported_from(project: Project, loads: Sequence[Row]) -> dict[str, date]:
    """The first day on which each source reports all its fees, or `date.max`. Sources that always did are left out."""
    found = {}
    by_source: dict[str, list[Row]] = defaultdict(list)
    for load in loads:
        by_source[load["source"]].append(load)
    for source in project.sources:
        if not (own := by_source[source.name]):
            continue
        start, first_run = min(load["usage_date"] for load in own), min(load["loaded_at"] for load in own).date()
        plans: dict[str, date] = {}
        for load in own:
            if not load["proves_day"]:
                plans[load["fee_scope"]] = min(load["usage_date"], plans.get(load["fee_scope"], date.max))
        if source.has_plan_fee and (not plans or plan_marks.UNKNOWN in plans):
            if (known := plans.get(plan_marks.KNOWN, date.max)) > start:
                found[source.name] = known
        # A plan whose first period began after the first run really is new.
        elif not source.shows_past_fees and (late := [day for day in plans.values() if start < day <= first_run]):
            found[source.name] = max(late)
    return found
