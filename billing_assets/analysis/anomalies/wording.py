"""The detector's findings as incidents that people can read."""

from datetime import date

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH, IF_IT_GOES_ON, Incident
from billing_assets.analysis.anomalies.demand import Demand
from billing_assets.analysis.anomalies.drivers import Drivers, part_of
from billing_assets.analysis.anomalies.episode import AnomalousDay, Episode, mean_excess
from billing_assets.analysis.anomalies.notices import Notice
from billing_assets.analysis.anomalies.quiet import quiet_reason
from billing_assets.analysis.anomalies.series import Series
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.core.days import Window
from billing_assets.core.money import dollars
from billing_assets.core.text import one_line

DETECTOR = "anomaly"

_LONGEST_NAME = 72
_NO_DRIVERS = Drivers()


def subject_of(series: Series, service: str | None, app: str | None) -> str:
    return series.subject + (f":service:{service}" if service else f":app:{app}" if app else "")


def episode_incident(
    series: Series, episode: Episode, drivers: Drivers = _NO_DRIVERS, demand: Demand | None = None
) -> Incident:
    latest, pace = episode.latest, episode.pace
    monthly = mean_excess(pace) * DAYS_A_MONTH
    change = {"rise": "is up", "drift": "is creeping up", "drop": "is down"}[episode.kind]
    part = _name(episode.service or (f"app {episode.app}" if episode.app else ""))
    vendor = _name(series.vendor)
    if not any(episode.baseline.means) and not part:
        change = "is new"
    usage = f"Usage of {part}" if part else "Usage"
    lines = [f"{usage} before credits {_cost(latest)}, against {dollars(latest.expected)} expected for the day."]
    if not episode.closed_on:
        bound = "at least" if all(each.is_unfinished for each in pace) else "about"
        lines.append(f"{IF_IT_GOES_ON}, that is {bound} {dollars(monthly, signed=True)} a month.")
    if demand:
        lines.append(demand.sentence(part or vendor))
    lines += drivers.lines
    if episode.kind == "drop":
        lines.append("If you did not expect a saving, check that nothing has stopped working.")
    return Incident(
        detector=DETECTOR,
        subject=subject_of(series, episode.service, episode.app),
        kind=episode.kind,
        vendor=series.vendor,
        env=series.env,
        service=episode.service,
        app=episode.app,
        about=drivers.about,
        first_day=episode.days.start,
        last_day=episode.days.last,
        closed_on=episode.closed_on,
        worsened_on=episode.worsened_on,
        is_accepted=episode.is_accepted,
        expected_usd=latest.expected,
        actual_usd=latest.actual,
        excess_usd=episode.excess,
        monthly_impact_usd=None if _went_out_of_sight(series, episode) else round(monthly, 6),
        title=f"{vendor} cost {_where(series)} {change}: "
        f"{f'{part} at ' if part else ''}{dollars(latest.actual)} a day, expected {dollars(latest.expected)}",
        lines=tuple(lines),
        baseline=episode.baseline.to_json(),
        quiet_reason=quiet_reason(episode, demand),
    )


def notice_incident(series: Series, notice: Notice, drivers: Drivers = _NO_DRIVERS) -> Incident:
    found, name, place = notice.found, _name(notice.name), f"{_name(series.vendor)} {_where(series)}"
    monthly = f"If it costs that every day, that is about {dollars(found.actual * DAYS_A_MONTH, signed=True)} a month."
    if notice.kind == "new_vendor":
        title = f"New vendor: {place}"
        lines = [f"It {_cost(found)}.", monthly, "If you have only just added its export, there is nothing to do."]
    elif notice.kind == "new_service":
        title, lines = f"New service at {place}: {name}", [f"It {_cost(found)}.", monthly]
    else:
        title = f"{'Larger' if found.expected else 'New'} fee at {place}: {name}"
        usual = f"was {dollars(found.expected)} at most" if found.expected else "was not charged"
        lines = [f"It cost {dollars(found.actual)} on {found.day}. In the weeks before, it {usual}."]
        if notice.paid_ahead:
            added = dollars(min(found.excess * DAYS_A_MONTH, notice.paid_ahead), signed=True)
            lines = [
                f"{dollars(notice.paid_ahead)} was paid on {found.day}. "
                f"Over the days that it buys, the fee is {dollars(found.actual)} a day: about {added} a month."
            ]
    return Incident(
        detector=DETECTOR,
        subject=f"{series.subject}:{notice.kind}:{notice.name}",
        kind=notice.kind,
        vendor=series.vendor,
        env=series.env,
        service=part_of(notice)[0],
        about=drivers.about,
        first_day=found.day,
        last_day=found.day,
        closed_on=found.day,
        expected_usd=found.expected,
        actual_usd=found.actual,
        excess_usd=found.excess,
        monthly_impact_usd=None,
        title=title,
        lines=tuple(lines),
    )


def _went_out_of_sight(series: Series, episode: Episode) -> bool:
    """Whether it ended because a source did, or a rule took some of its cost elsewhere. That is no saving."""
    ends = Window.inclusive(episode.days.end, episode.closed_on or episode.days.last)
    return (series.retired_on or date.min) in ends or series.restarts_in(ends, episode.part)


def _where(series: Series) -> str:
    """Until the first rule is written, no cost has an env."""
    return "without an env" if series.env == UNATTRIBUTED else f"in {_name(series.env)}"


def _name(name: str) -> str:
    return one_line(name, _LONGEST_NAME)


def _cost(found: AnomalousDay) -> str:
    if found.is_unfinished:
        return f"has already cost {dollars(found.actual)} on {found.day}, which is unfinished"
    return f"cost {dollars(found.actual)} on {found.day}"
