"""Which recorded incident a finding continues. Late rows move its days, and rules rename, split and join its cost."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.core.days import DAY


@dataclass
class Lineage:
    """The mappings are by the key of the incident found."""

    continues: dict[str, Incident] = field(default_factory=dict)
    """The recorded incident whose id it takes. No two take the same."""
    shares: dict[str, Incident] = field(default_factory=dict)
    """A recorded incident that it was split from, or that has joined it."""
    gone: list[Incident] = field(default_factory=list)
    """Those of which nothing is left."""

    def source_of(self, incident: Incident) -> Incident | None:
        return self.continues.get(incident.key) or self.shares.get(incident.key)


def trace(before: Sequence[Incident], found: Sequence[Incident]) -> Lineage:
    lineage, left = Lineage(), {each.key: each for each in before}
    for new in found:
        old = left.get(new.key)
        if old and old.is_rise == new.is_rise and old.last_day <= new.last_day and not _was_over_sooner(old, new):
            lineage.continues[new.key] = left.pop(new.key)
    unknown = [new for new in found if new.key not in lineage.continues]
    pairs = [(old, new) for new in unknown for old in left.values() if _may_continue(old, new)]
    for old, new in sorted(pairs, key=lambda pair: _distance(*pair)):
        if old.key in left and new.key not in lineage.continues:
            lineage.continues[new.key] = left.pop(old.key)
    for new in unknown:
        if new.key not in lineage.continues and (wholes := [old for old in before if _was_part_of(old, new)]):
            lineage.shares[new.key] = min(wholes, key=lambda old: _distance(old, new))
    for old in left.values():
        if not (joined := [new for new in found if _has_joined(old, new)]):
            lineage.gone.append(old)
        elif old.alert_key:
            lineage.shares[min(joined, key=lambda new: _distance(old, new)).key] = old
    return lineage


def _may_continue(old: Incident, new: Incident) -> bool:
    touches = old.first_day <= new.last_day + DAY and new.first_day <= old.last_day + DAY
    if not touches or (old.vendor, old.is_rise) != (new.vendor, new.is_rise):
        return False
    if old.subject == new.subject or old.level == "query":
        return old.subject == new.subject
    # What was announced as a rise can turn out to be a fee, or a row that covers many days.
    if "fee" in (old.kind, new.kind) and (new.kind != "fee" or old.first_day != new.first_day):
        return False
    if _has_unknown_cause(old, new):
        return old.env == new.env or _began_together(old, new)
    is_renamed = old.rules_hash != new.rules_hash or (old.baseline is not None and old.baseline == new.baseline)
    return _has_same_cause(old, new) or (is_renamed and _began_together(old, new))


def _was_part_of(old: Incident, new: Incident) -> bool:
    is_alike = (old.baseline is None) == (new.baseline is None)
    if not is_alike or new.first_day > old.last_day or not _may_continue(old, new):
        return False
    if old.env == new.env:
        return old.subject == new.subject or _has_same_cause(old, new) or _has_unknown_cause(old, new)
    # Under the same rules, a rise in another env is more cost, and may have another owner.
    return old.rules_hash != new.rules_hash and _has_same_cause(old, new) and _began_together(old, new)


def _has_joined(old: Incident, new: Incident) -> bool:
    return _may_continue(old, new) and (old.env == new.env or old.rules_hash != new.rules_hash)


def _has_same_cause(old: Incident, new: Incident) -> bool:
    """By the vendor's own name for the service, which no rule changes."""
    return bool(old.falls_on("vendor_service") & new.falls_on("vendor_service"))


def _has_unknown_cause(old: Incident, new: Incident) -> bool:
    """As for every incident that stored format 1 holds."""
    return not (old.falls_on("vendor_service") and new.falls_on("vendor_service"))


def _began_together(old: Incident, new: Incident) -> bool:
    return abs(old.first_day - new.first_day) <= DAY


def _was_over_sooner(old: Incident, new: Incident) -> bool:
    """Where it has joined a later incident, that is the one which people follow or have accepted."""
    return old.status == "closed" and old.last_day < new.last_day


def _distance(old: Incident, new: Incident) -> tuple[bool | Decimal, ...]:
    return (
        _was_over_sooner(old, new),
        old.subject != new.subject and old.rules_hash == new.rules_hash,
        new.last_day < old.last_day,
        not _began_together(old, new),
        old.subject != new.subject,
        not _has_same_cause(old, new),
        old.env != new.env,
        abs(old.actual_usd - old.expected_usd - new.actual_usd + new.expected_usd),
    )
