"""Changes that belong in the weekly summary, and are no reason to interrupt anyone."""

from billing_assets.analysis.anomalies.demand import Demand
from billing_assets.analysis.anomalies.episode import Episode
from billing_assets.analysis.seasonality import is_year_end

_LONGEST_DIP_DAYS = 3


def quiet_reason(episode: Episode, demand: Demand | None) -> str | None:
    if episode.sign > 0:
        return "demand explains it" if demand and demand.explains else None
    ordinary = [each for each in episode.anomalous if not is_year_end(each.day)]
    if len(ordinary) > _LONGEST_DIP_DAYS:
        return None
    return "a short dip" if len(ordinary) == len(episode.anomalous) else "a dip over the year's end"
