"""Saying when a total holds part of a month for which the vendor has only one bill."""

from collections import Counter
from collections.abc import Iterable

from billing_assets.analysis.completeness.days import SourceDay
from billing_assets.core.days import Window
from billing_assets.project import Project


def apportioned_notes(project: Project, window: Window, days: Iterable[SourceDay]) -> list[str]:
    daily_from = {source.name: source.daily_from(project.today) for source in project.sources}
    shares = Counter(
        (day.source, Window.month_of(day.usage_date))
        for day in days
        if day.is_delivered and day.usage_date in window and day.usage_date < daily_from.get(day.source, window.start)
    )
    return [
        f"{source} bills {month.start:%Y-%m} as a whole, so its cost for {month & window} is an estimated share."
        for (source, month), count in sorted(shares.items())
        if count < len(month)
    ]
