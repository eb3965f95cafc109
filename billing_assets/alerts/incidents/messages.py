"""What to tell people about an incident: once on opening, weekly while open, once on closing."""

from collections.abc import Collection
from datetime import date

from billing_assets.alerts.incidents.incident import INCIDENTS_PAGE, Incident
from billing_assets.alerts.incidents.keys import opening_key, reopened_key, resolved_key
from billing_assets.alerts.outbox import Alert
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import dollars

REMIND_AFTER = 7 * DAY
# Longer than any vendor's lag, so that a spike which arrives already over is still reported.
STILL_NEWS = 7 * DAY
# A weekend, and a day or two for the bill.
_USUALLY_SEEN = 4 * DAY


def opening(incident: Incident, today: date, notes: tuple[str, ...], raised: Collection[str]) -> Alert | None:
    if incident.is_accepted or incident.why_quiet or (incident.closed_on and today - incident.last_day > STILL_NEWS):
        return None
    key = opening_key(incident, raised)
    return _alert(incident, key, incident.title, *incident.details, *notes, *_standing(incident))


def follow_up(
    earlier: Incident,
    incident: Incident,
    today: date,
    notes: tuple[str, ...],
    raised: Collection[str],
    *,
    is_planned: bool = False,
) -> Alert | None:
    """For an incident that people have heard of, and that stood as `earlier` when last checked.

    `is_planned` says that a mute covers its last leap, whose bill may come together with that of later days.
    """
    if not _is_worth_following(incident):
        return None
    key, told = incident.alert_key, incident.notified_on or today
    cause = []
    match earlier.status, incident.status:
        # It ends sooner than was known only because other cost is judged now, so nothing was saved.
        case "open", "closed" if earlier.rules_hash != incident.rules_hash and incident.last_day < earlier.last_day:
            return None
        case "open", "closed":
            key, title = resolved_key(incident, raised), f"Resolved: {incident.title}"
            return _alert(incident, key, title, *_standing(incident), _outcome(earlier, incident))
        # The bill runs a day behind the query, and a notice is closed from the start: neither has come back.
        case _ if incident.why_quiet or earlier.detector != incident.detector or not earlier.baseline:
            return None
        case "closed", "open":
            key, title = reopened_key(incident, raised), f"Open again: {incident.title}"
        case "open", "open" if has_worsened(earlier, incident) and not is_planned:
            key, title = f"{key}:worse:{incident.worsened_on}", f"Worse: {incident.title}"
            cause = [f"It rose further on {incident.worsened_on}."]
        case "open", "open" if earlier.mute_reason or has_worsened(earlier, incident):
            key, title = f"{key}:unmuted:{incident.last_day}", f"Still open: {incident.title}"
        # A notice dated ahead was given under a wrong clock, and waiting for that day would end the reminders.
        case "open", "open" if abs(today - told) >= REMIND_AFTER:
            key, title = f"{key}:reminder:{min(told + REMIND_AFTER, today)}", f"Still open: {incident.title}"
            if today - incident.last_day > _USUALLY_SEEN:
                cause = [f"It was last seen on {incident.last_day}. No later day yet shows that it is over."]
        case _:
            return None
    return _alert(incident, key, title, *cause, *incident.details, *notes, *_standing(incident))


def withdrawal(incident: Incident) -> Alert:
    cause = f"Its days ({incident.days}) were restated, attributed anew or lost a source, and no longer show it."
    key, title = f"{incident.alert_key}:withdrawn", f"Withdrawn: {incident.title}"
    return Alert(key, title, (cause,), INCIDENTS_PAGE, incident.about)


def has_worsened(earlier: Incident, incident: Incident) -> bool:
    """A leap on a known day is no news if other cost is judged now, or if an old day was restated."""
    is_same = (earlier.subject, earlier.rules_hash) == (incident.subject, incident.rules_hash)
    known = max(earlier.worsened_on or date.min, earlier.last_day - STILL_NEWS) if is_same else earlier.last_day
    return (incident.worsened_on or date.min) > known


def _outcome(earlier: Incident, incident: Incident) -> str:
    if incident.last_day < earlier.last_day:
        days = Window.inclusive(incident.days.end, earlier.last_day)
        return f"Its later days ({days}) were restated or lost a source, so this may be no saving."
    return f"That saves about {dollars(incident.monthly_impact_usd)} a month, had it gone on."


def _is_worth_following(incident: Incident) -> bool:
    return incident.monthly_impact_usd is not None and incident.is_rise


def _standing(incident: Incident) -> list[str]:
    if not _is_worth_following(incident):
        return []
    excess = f"{dollars(incident.excess_usd)} more than expected"
    if incident.closed_on:
        return [f"It was over by {incident.closed_on}, and cost {excess} ({incident.days})."]
    return [
        f"So far it has cost {excess} ({incident.days}).",
        f"If this is the new normal, run: billing incidents accept {incident.id}",
    ]


def _alert(incident: Incident, key: str, title: str, *lines: str) -> Alert:
    return Alert(key, title, lines, incident.page, incident.about)
