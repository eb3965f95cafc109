"""Plan fees that a vendor does not show: those from before the first run, or all that a token may not see."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from billing_assets.project import Project
from billing_assets.warehouse.interface import Row

FeeStatus = Literal["reported", "typed", "unknown"]
"""As `daily_source_status` has it. Typed: not reported, but a fixed fee in the settings stands in."""


def fees_reported_from(project: Project, loads: Sequence[Row]) -> dict[str, date]:
    """For each source that has days without their fees, the first day that has them all: `date.max` if none has."""
    found = {}
    for source in project.sources:
        own = [load for load in loads if load["source"] == source.name]
        if own and source.has_plan_fee and all(load["proves_day"] for load in own):
            found[source.name] = date.max
        elif own and not source.shows_past_fees:
            start, first_run = min(load["usage_date"] for load in own), min(load["loaded_at"] for load in own).date()
            plans: dict[str, date] = {}
            for load in own:
                if not load["proves_day"]:
                    plans[load["fee_scope"]] = min(load["usage_date"], plans.get(load["fee_scope"], date.max))
            # A plan whose first period began after the first run really is new.
            if late := [first for first in plans.values() if start < first <= first_run]:
                found[source.name] = max(late)
    return found
