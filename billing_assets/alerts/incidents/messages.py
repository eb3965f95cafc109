"""What to tell people when incidents change: once on opening, weekly while open, once on closing."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.outbox import Alert
from billing_assets.core.days import DAY
from billing_assets.core.money import dollars

REMIND_AFTER = 7 * DAY
# Longer than any vendor's lag, so that a spike which arrives already over is still reported.
STILL_NEWS = 7 * DAY


def announce(before: Sequence[Incident], found: Sequence[Incident], today: date) -> tuple[list[Incident], list[Alert]]:
    """Compare what was recorded with what holds now. Returns the incidents with their notices noted."""
    unclaimed = [incident for incident in before if incident.alert_key]
    gone = [each for each in unclaimed if not any(_is_same(each, incident) for incident in found)]
    incidents, alerts = [], []
    for incident in sorted(found, key=lambda each: each.first_day, reverse=True):
        # Late rows can move an incident's first day or join two of them; it is still the one people know.
        known = [each for each in unclaimed if _is_same(each, incident) or (each in gone and _is_fee(each, incident))]
        unclaimed = [each for each in unclaimed if each not in known]
        earlier = max(known, key=lambda each: each.first_day, default=None)
        if earlier:
            incident = replace(incident, alert_key=earlier.alert_key, notified_on=earlier.notified_on)
        if alert := _follow_up(earlier, incident, today) if earlier else _opening(incident, today):
            incident = replace(incident, alert_key=incident.alert_key or alert.key, notified_on=today)
            alerts.append(alert)
        incidents.append(incident)
    alerts += [_withdrawal(each) for each in unclaimed if each.status == "open"]
    return incidents[::-1], alerts[::-1]


def _is_same(earlier: Incident, incident: Incident) -> bool:
    if earlier.subject != incident.subject or _is_rise(earlier) != _is_rise(incident):
        return False
    return earlier.first_day <= incident.last_day + DAY and incident.first_day <= earlier.last_day + DAY


def _is_fee(earlier: Incident, incident: Incident) -> bool:
    """Whether what was announced as a rise has turned out to be a fee, or a row that covers many days."""
    is_alike = (earlier.kind, incident.kind) == ("rise", "fee") and earlier.first_day == incident.first_day
    return is_alike and incident.subject.startswith(f"{earlier.subject}:")


def _is_rise(incident: Incident) -> bool:
    return incident.excess_usd >= 0


def _is_worth_following(incident: Incident) -> bool:
    return incident.monthly_impact_usd is not None and _is_rise(incident)


def _opening(incident: Incident, today: date) -> Alert | None:
    if incident.is_accepted or (incident.closed_on and today - incident.last_day > STILL_NEWS):
        return None
    return _alert(incident, incident.key, incident.title, *incident.lines, *_standing(incident))


def _follow_up(earlier: Incident, incident: Incident, today: date) -> Alert | None:
    if not _is_worth_following(incident):
        return None
    key, told = incident.alert_key, incident.notified_on or today
    match earlier.status, incident.status:
        case "open", "closed":
            saving = f"That saves about {dollars(incident.monthly_impact_usd)} a month, had it gone on."
            title = f"Resolved: {incident.title}"
            return _alert(incident, f"{key}:closed:{incident.closed_on}", title, *_standing(incident), saving)
        case "closed", "open":
            key, title = f"{key}:reopened:{incident.last_day}", f"Open again: {incident.title}"
        case "open", "open" if incident.worsened_on and incident.worsened_on > (earlier.worsened_on or date.min):
            key, title = f"{key}:worse:{incident.worsened_on}", f"Worse: {incident.title}"
        # A notice dated ahead was given under a wrong clock, and waiting for that day would end the reminders.
        case "open", "open" if abs(today - told) >= REMIND_AFTER:
            key, title = f"{key}:reminder:{min(told + REMIND_AFTER, today)}", f"Still open: {incident.title}"
        case _:
            return None
    return _alert(incident, key, title, *incident.lines, *_standing(incident))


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


def _withdrawal(incident: Incident) -> Alert:
    cause = f"Its days ({incident.days}) were restated or attributed anew, and no longer show this incident."
    return _alert(incident, f"{incident.alert_key}:withdrawn", f"Withdrawn: {incident.title}", cause)


def _alert(incident: Incident, key: str, title: str, *lines: str) -> Alert:
    return Alert(key, title, lines, incident.page)
