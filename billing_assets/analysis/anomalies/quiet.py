"""Changes that belong in the weekly summary, and are no reason to interrupt anyone."""

from billing_assets.analysis.anomalies.demand import Demand
from billing_assets.analysis.anomalies.episode import Episode
from billing_assets.analysis.seasonality import is_year_end

_LONGEST_DIP_DAYS = 3
# Beyond this, demand is as likely to be abuse, a loop or a new way of counting, and the bill is news either way.
_MOST_GROWTH = 5


def quiet_reason(episode: Episode, demand: Demand | None) -> str | None:
    if episode.sign > 0:
        return "demand explains it" if demand and _is_growth(demand) else None
    ordinary = [each for each in episode.anomalous if not is_year_end(each.day)]
    if len(ordinary) > _LONGEST_DIP_DAYS:
        return None
    return "a short dip" if len(ordinary) == len(episode.anomalous) else "a dip over the year's end"


def _is_growth(demand: Demand) -> bool:
    return demand.explains and max(demand.cost_ratio, demand.ratio or 0) < _MOST_GROWTH
