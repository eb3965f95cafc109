"""Fees from before the first run, which some vendors no longer show and the user may type into the settings."""

from collections.abc import Container, Sequence
from datetime import date
from typing import Literal

from billing_assets.project import Project
from billing_assets.vendors.fixed_fees import FixedFees
from billing_assets.warehouse.interface import Row

FeeStatus = Literal["reported", "typed", "unknown"]


def fees_reported_from(project: Project, loads: Sequence[Row]) -> dict[str, date]:
    """For each source that has days without their fees, the first day that has them all."""
    found = {}
    for source in project.sources:
        if not source.shows_past_fees and (own := [load for load in loads if load["source"] == source.name]):
            start, first_run = min(load["usage_date"] for load in own), min(load["loaded_at"] for load in own).date()
            plans: dict[str, date] = {}
            for load in own:
                if not load["proves_day"]:
                    plans[load["fee_scope"]] = min(load["usage_date"], plans.get(load["fee_scope"], date.max))
            # A plan whose first period began after the first run really is new.
            if late := [first for first in plans.values() if start < first <= first_run]:
                found[source.name] = max(late)
    return found


def typed_status(project: Project, vendor: str, day: date, charged: Container[tuple[str, str, date]]) -> FeeStatus:
    """`charged` are the feeds' days that cost anything in the marts: a fee counts only once a run has put it there."""
    is_typed = any(
        not fee.monthly_usd or (source.name, vendor, day) in charged
        for source in project.sources
        if isinstance(source, FixedFees)
        for fee in source.fixed_fees
        # One with no last day is for something else.
        if fee.vendor == vendor and fee.to and fee.since <= day <= fee.to
    )
    return "typed" if is_typed else "unknown"
