"""Comparing what a detector finds now with what was recorded: which incidents there are, and the messages due."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date

from billing_assets.alerts.incidents.causes import put_together
from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.incidents.keys import is_spent
from billing_assets.alerts.incidents.lineage import Lineage, trace
from billing_assets.alerts.incidents.messages import follow_up, has_worsened, opening, withdrawal
from billing_assets.alerts.incidents.muting import is_planned_leap, mute_reason, outlasted
from billing_assets.alerts.outbox import Alert
from billing_assets.config.mutes import Mute
from billing_assets.core.days import DAY

_BILLS_MAY_LAG = 3 * DAY
_SHOWN_BY_RULES = "an earlier change, shown by new rules or a new release"
_HIDDEN_BY_RULES = "new rules or a new release no longer show it"


def announce(
    before: Sequence[Incident],
    found: Sequence[Incident],
    today: date,
    mutes: Sequence[Mute] = (),
    others: Sequence[Incident] = (),
    rules_changed_since: date | None = None,
    raised: Collection[str] = (),
) -> tuple[list[Incident], list[Alert]]:
    """`found` replaces `before`. The `others` are not judged again, though they may gain or lose a query.

    `rules_changed_since` is the day of the last check, if that had other rules. `raised` are the outbox's keys.
    Returns them all, with their notices noted.
    """
    lineage, judged = trace(before, found), {each.key for each in found}
    found = [_quiet_if_old(each, lineage.source_of(each), rules_changed_since) for each in found]
    hidden = [each for each in lineage.gone if rules_changed_since or each.quiet_reason == _HIDDEN_BY_RULES]
    kept = [_out_of_sight(each) for each in hidden if _has_history(each) and each.key not in judged]
    wholes = put_together([*others, *kept, *(_with_history(each, lineage) for each in found)])
    new = judged - lineage.continues.keys()
    incidents, alerts = [], []
    for incident in _with_ids(wholes, new, raised):
        earlier = lineage.continues.get(incident.key)
        if not incident.alert_key and incident.queries and (cause := incident.queries[0]).alert_key:
            earlier, incident = cause, replace(incident, alert_key=cause.alert_key, notified_on=cause.notified_on)
        if incident.key in judged:
            incident = replace(incident, mute_reason=mute_reason(incident, earlier, mutes))
            if alert := _message(earlier, incident, today, mutes, raised):
                incident = replace(incident, alert_key=incident.alert_key or alert.key, notified_on=today)
                alerts.append(alert)
        incidents.append(_speaking_for_its_queries(incident))
    still_told = {each.alert_key for each in incidents}
    gone = [each for each in lineage.gone if each.status == "open" and each not in hidden and not each.part_of]
    gone = [each for each in gone if each.alert_key and each.alert_key not in still_told]
    return incidents, [*map(withdrawal, gone), *alerts]


def _has_history(incident: Incident) -> bool:
    return bool(incident.alert_key or incident.is_accepted or incident.mute_reason)


def _out_of_sight(incident: Incident) -> Incident:
    """Its cost is in a series that does not show it. It stays on record, with no saving, and may be found again."""
    return replace(
        incident.ended(incident.closed_on or incident.days.end), monthly_impact_usd=None, quiet_reason=_HIDDEN_BY_RULES
    )


def _quiet_if_old(incident: Incident, source: Incident | None, rules_changed_since: date | None) -> Incident:
    """Finer series show changes that earlier checks passed over. Those wait for the summary, unless they get worse."""
    if source:
        is_old = source.quiet_reason == _SHOWN_BY_RULES and not has_worsened(source, incident)
    else:
        is_old = rules_changed_since is not None and incident.first_day < rules_changed_since - _BILLS_MAY_LAG
    return replace(incident, quiet_reason=_SHOWN_BY_RULES) if is_old else incident


def _with_history(incident: Incident, lineage: Lineage) -> Incident:
    if old := lineage.continues.get(incident.key):
        incident = incident.known_as(old.origin)
        incident = replace(incident, alert_key=old.alert_key, notified_on=old.notified_on, part_of=old.part_of)
    if not incident.alert_key and (shared := lineage.shares.get(incident.key)) and shared.alert_key:
        incident = replace(incident, alert_key=incident.origin, notified_on=shared.notified_on)
    return incident


def _with_ids(incidents: Sequence[Incident], new: set[str], raised: Collection[str]) -> Iterator[Incident]:
    """A new incident goes by the id of the query that was seen first. No two end up with one id.

    One that is back after people were told of its end gets a new id, or the outbox would drop its opening as a repeat.
    """
    taken = set()
    for each in sorted(incidents, key=lambda each: (each.level == "query", each.key in new, each.first_day, each.key)):
        origin = each.queries[0].origin if each.key in new and each.queries else each.origin
        is_told = each.queries and each.queries[0].alert_key
        while origin in taken or (each.key in new and not is_told and is_spent(origin, each, raised)):
            origin += "+"
        taken.add(origin)
        yield each.known_as(origin)


def _message(
    earlier: Incident | None, incident: Incident, today: date, mutes: Sequence[Mute], raised: Collection[str]
) -> Alert | None:
    notes = outlasted(incident, mutes)
    if not incident.alert_key:
        return opening(incident, today, notes, raised)
    # Nobody was told that a hidden one had closed.
    if not earlier or earlier.quiet_reason == _HIDDEN_BY_RULES:
        return None
    return follow_up(earlier, incident, today, notes, raised, is_planned=is_planned_leap(incident, mutes))


def _speaking_for_its_queries(incident: Incident) -> Incident:
    """Who has heard of it has heard of them, should one of them come to stand alone."""
    queries = (
        replace(
            each,
            part_of=incident.id,
            alert_key=each.alert_key or incident.alert_key,
            notified_on=incident.notified_on or each.notified_on,
        )
        for each in incident.queries
    )
    return replace(incident, queries=tuple(queries))
