"""Following an open rise to where a dated rule moves its cost. Left behind, it would pass for a saving."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from statistics import median

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.analysis.anomalies.baseline import Baseline
from billing_assets.analysis.anomalies.episode import Episode
from billing_assets.analysis.anomalies.series import WHOLE, Part, Series
from billing_assets.config.attribution import Rule
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO

_LEFT_BEHIND, _ARRIVED = Decimal("0.1"), Decimal("0.5")
_USUAL_DAYS, _USUAL_NOISE = 21, 0.1
# A move shows on the first day that is delivered after its rule's date.
_MAY_SHOW_LATE = 7 * DAY


def replay_start(start: date, stored: Iterable[Incident], rules: Sequence[Rule]) -> date:
    """An incident is stored under its last name. To judge its days under an earlier one, begin before it did."""
    spans = [each.days for each in stored if each.env]
    edges = {day for rule in rules if any(map(rule.decides, ("env", "service", "app"))) for day in rule.edges}
    for edge in sorted(edges, reverse=True):
        if start - _MAY_SHOW_LATE <= edge:
            start = min([start, *(days.start for days in spans if days.start < edge < days.end)])
    return start


def move_days(series: Series) -> set[date]:
    return {*series.relabelled_on, *series.moved}


def moved_to(episode: Episode, home: Series, day: date, vendors: Sequence[Series]) -> tuple[Series, Episode] | None:
    """The series that has its cost from `day` on, and the episode as it goes on there. `vendors` are its vendor's."""
    if episode.sign < 0 or episode.is_accepted or not episode.is_open_on(day):
        return None
    before = episode.as_before(day)
    last = before.days.last

    def share(series: Series, part: Part, on: date) -> Decimal:
        """Of the vendor's day, which an unfinished day shows as well as a whole one."""
        total = sum((each.usage.get(on, ZERO) for each in vendors), ZERO)
        return series.usage_of(part).get(on, ZERO) / total if total else ZERO

    lost = share(home, episode.part, last)
    if not lost or share(home, episode.part, day) > _LEFT_BEHIND * lost:
        return None

    def distance(heir: tuple[Series, Part]) -> tuple[Decimal | bool, ...]:
        had, has = share(*heir, last), share(*heir, day)
        return had, heir[1] != episode.part, heir[1].overlaps(episode.part), abs(has - had - lost)

    places = [(series, part) for series in vendors for part in (WHOLE, *series.parts)]
    heirs = [each for each in places if share(*each, day) - share(*each, last) >= _ARRIVED * lost]
    if not heirs:
        return None
    series, part = min(heirs, key=distance)
    baseline = _with_usual_cost(episode.baseline, series, part, day)
    return series, replace(before, baseline=baseline, service=part.service, app=part.app)


def _with_usual_cost(baseline: Baseline, series: Series, part: Part, day: date) -> Baseline:
    """Adds what that place cost before the move."""
    amounts, days = series.daily(part), Window.ending(day - DAY, _USUAL_DAYS)
    known = [each for each in days if series.is_whole(each)]
    usual = [median([amounts[each] for each in known if each.weekday() == weekday] or [0.0]) for weekday in range(7)]
    return Baseline(
        tuple(mean + more for mean, more in zip(baseline.means, usual, strict=True)),
        tuple(spread + _USUAL_NOISE * more for spread, more in zip(baseline.spreads, usual, strict=True)),
    )
