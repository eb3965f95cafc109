"""Telling of changes to a closed month: each of them once, and small ones only when they have added up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal

from billing_assets.alerts.outbox import Alert
from billing_assets.analysis.close.basis import fingerprint
from billing_assets.analysis.close.causes import Change
from billing_assets.analysis.close.journal import Statement
from billing_assets.analysis.close.lines import total
from billing_assets.analysis.close.listing import COUNTED, Listed, list_changes, size_of
from billing_assets.analysis.invoices import days_of
from billing_assets.config.close import CloseSettings
from billing_assets.core.money import HALF_A_CENT, ZERO, dollars, plain

_MOST_LINES = 6
_MOST_NAMED = 3


def alert_for(statement: Statement, new: Sequence[Change], settings: CloseSettings, today: date) -> Alert | None:
    """`new` is what the latest comparison found. The alert also tells of all that no earlier one did."""
    month, frozen = statement.month, statement.tie_out.cost_usd
    if today < days_of(month).end:
        return None  # it was closed by force, and changes with every run
    told = max((entry.sequence for entry in statement.entries if entry.is_alerted), default=0)
    earlier = [change for entry, change in statement.changes if entry.sequence > told]
    untold = list_changes(month, ((None, change) for change in (*earlier, *new)))
    is_large = size_of(list_changes(month, ((None, change) for change in new))) >= settings.alert_usd
    least = settings.alert_usd if is_large else max(settings.alert_usd, settings.tolerance_for(frozen))
    if size_of(untold) < max(least, HALF_A_CENT):
        return None

    since = total([*(change for _, change in statement.changes), *new], month)["cost_usd"]
    change = _sum(untold, "cost_usd")
    amount = f" by {_cents(change)}" if abs(change) >= HALF_A_CENT else ""
    now = f"is now {dollars(frozen + since)}" if amount or abs(since) >= HALF_A_CENT else "that total stands"
    lines = (
        *_causes(untold),
        f"It was closed at {dollars(frozen)} on {statement.closed_at:%Y-%m-%d}, and {now}.",
        f"The statement stays as it was. For every change, run: billing report close --month {month}",
    )
    # With the amounts in the key, a check that dies before it records them cannot hide a further change.
    amounts = fingerprint([[plain(amount) for amount in each.amounts.values()] for each in untold])
    key = f"close:{month}:{statement.entries[-1].sequence + 1}:{amounts}"
    return Alert(key, f"The closed month {month} has changed{amount}", lines)


def _sum(changes: Sequence[Listed], name: str) -> Decimal:
    return sum((each.amounts[name] for each in changes), ZERO)


def _cents(amount: Decimal) -> str:
    return dollars(round(amount, 2), signed=True)


def _causes(changes: Sequence[Listed]) -> Iterator[str]:
    groups: dict[tuple[str, str], list[Listed]] = defaultdict(list)
    for each in changes:
        if each.size:
            groups[each.cause, "" if each.cause == "rule" else each.vendor].append(each)
    ranked = sorted(groups.values(), key=size_of, reverse=True)
    yield from map(_sentence, ranked[:_MOST_LINES])
    if rest := [each for found in ranked[_MOST_LINES:] for each in found]:
        yield f"{len(ranked) - _MOST_LINES} smaller changes come to {_cents(_sum(rest, 'cost_usd'))}."


def _sentence(changes: Sequence[Listed]) -> str:
    first = changes[0]
    details = "; ".join(dict.fromkeys(part for each in changes for part in each.detail.split("; ") if part))
    if first.cause == "rule":
        return f"Rule: {details} moved {dollars(size_of(changes))}, most of it {_largest_move(changes)}."
    services = list(dict.fromkeys(each.service for each in changes if each.service))
    named = ", ".join(services[:_MOST_NAMED]) + (" and more" if len(services) > _MOST_NAMED else "")
    amounts = (f"{_cents(_sum(changes, n))}{how}" for n, how in COUNTED.items() if abs(_sum(changes, n)) >= HALF_A_CENT)
    amount = next(amounts, f"moved {dollars(size_of(changes) / 2)}")
    about = "; ".join(filter(None, [named, details]))
    return f"{first.cause.capitalize()}: {first.vendor} {amount}{f' ({about})' if about else ''}."


def _largest_move(changes: Sequence[Listed]) -> str:
    nets: dict[tuple[tuple[str, str], ...], Decimal] = defaultdict(Decimal)
    for each in changes:
        nets[each.targets] += next(filter(None, (each.amounts[name] for name in COUNTED)), ZERO)
    ordered = sorted(nets, key=nets.__getitem__)
    origin, goal = (" / ".join(value for _, value in targets) for targets in (ordered[0], ordered[-1]))
    return f"out of {origin} and into {goal}"
