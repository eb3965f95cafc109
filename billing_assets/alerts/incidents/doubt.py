"""Recorded incidents that a detector loses or reopens only because days have gone missing, or are unfinished again."""

from collections.abc import Callable, Sequence
from datetime import date

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.incidents.lineage import trace
from billing_assets.core.days import Window


def in_doubt(
    recorded: Sequence[Incident],
    found: Sequence[Incident],
    is_hidden: Callable[[Incident], bool],
    is_whole: Callable[[Incident, date], bool],
) -> list[tuple[Incident, Incident | None]]:
    """Each that stays as it was recorded, with the finding that must give way to it, if there is one.

    `is_hidden` says whether unknown days are why an incident was not found, and `is_whole` whether a day could end it.
    """
    lineage = trace(recorded, found)
    standing: list[tuple[Incident, Incident | None]] = [
        (old, None) for old in lineage.gone if old.baseline and is_hidden(old)
    ]
    for new in found:
        old = lineage.continues.get(new.key)
        if old and old.baseline and old.closed_on and not new.closed_on and new.last_day <= old.last_day:
            recovery = Window.inclusive(old.days.end, old.closed_on)
            if not all(is_whole(new, day) for day in recovery):
                standing.append((old, new))
    return standing
