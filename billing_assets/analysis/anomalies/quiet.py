"""Changes that belong in the weekly summary, and are no reason to interrupt anyone."""

from decimal import Decimal

from billing_assets.analysis.anomalies.baseline import Z_LIMIT
from billing_assets.analysis.anomalies.demand import Demand
from billing_assets.analysis.anomalies.episode import Episode
from billing_assets.analysis.seasonality import is_year_end
from billing_assets.core.money import ZERO

_LONGEST_DIP_DAYS = 3
# Beyond this, demand is as likely to be abuse, a loop or a new way of counting, and the bill is news either way.
_MOST_GROWTH = 5


def is_all_committed(episode: Episode, committed_usd: Decimal) -> bool:
    """Whether the use of commitments accounts for the change, to within the usual noise or a tenth."""
    excess, committed = (episode.sign * float(usd) for usd in (episode.latest.excess, committed_usd))
    noise = Z_LIMIT * episode.baseline.spread(episode.latest.day)
    return excess - committed < min(max(noise, excess / 10), committed) and committed > 0


def quiet_reason(episode: Episode, demand: Demand | None, committed_usd: Decimal = ZERO) -> str | None:
    if episode.sign > 0:
        if is_all_committed(episode, committed_usd):
            return "it fills a commitment that was paid for already"
        return "demand explains it" if demand and _is_growth(demand) else None
    ordinary = [each for each in episode.anomalous if not is_year_end(each.day)]
    if len(ordinary) > _LONGEST_DIP_DAYS:
        return None
    return "a short dip" if len(ordinary) == len(episode.anomalous) else "a dip over the year's end"


def _is_growth(demand: Demand) -> bool:
    return demand.explains and max(demand.cost_ratio, demand.ratio or 0) < _MOST_GROWTH
