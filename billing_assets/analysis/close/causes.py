"""Splitting the difference between two states of a month by its causes. The parts sum to it exactly, line by line.

Rules only move cost, so among lines that differ only in a dimension whose rules changed, whatever cancels out is the
rules' doing. A rate's part is found by converting again at the old rate. The bases tell the cause of the rest.
Where that rest could lie on any of several such lines, their differences are left whole, as `mixed`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import permutations
from typing import Literal

from billing_assets.analysis.close.basis import Basis
from billing_assets.analysis.close.lines import MEASURES, Amounts, BuiltLine, Key, Line
from billing_assets.core.money import ZERO, stored

Cause = Literal["vendor", "rule", "rate", "fee", "settings", "mixed"]
_Reason = tuple[Cause, str]

# Each row is rounded by itself, so converting a line again misses its old amount by a little.
_ROUNDING = Decimal("0.0001")
_MOST_NAMED = 3
_NEW_ROWS = "the vendor's rows"


@dataclass(frozen=True)
class Change(Line):
    """Its amounts are differences."""

    cause: Cause
    detail: str


def changed_currencies(old: Basis, rates: Mapping[str, object]) -> set[str]:
    return {currency for currency in {*old.rates, *rates} if old.rates.get(currency) != rates.get(currency)}


def find_changes(month: str, before: Iterable[Line], now: Sequence[BuiltLine], old: Basis, new: Basis) -> list[Change]:
    """Lines in a currency whose rate changed must each be of one day."""
    rerated, moves = changed_currencies(old, new.rates), _moves(old, new)
    was, became = _sums(before), _sums(now)
    at_old_rates = _sums(_converted(line, old, new) if line.key.currency in rerated else line for line in now)
    groups: dict[Key, list[Key]] = defaultdict(list)
    for key in sorted({*was, *became}):
        groups[_without(key, moves)].append(key)

    found: dict[tuple[Key, _Reason], dict[str, Decimal]] = defaultdict(lambda: dict.fromkeys(MEASURES, ZERO))
    by_rule: _Reason = ("rule", "; ".join(dict.fromkeys(moves.values())))
    for group, keys in groups.items():
        if all(was[key] == became[key] for key in keys):
            continue
        by_rate: _Reason = ("rate", f"the rate of {group.currency}")
        is_estimate = any(each[key]["estimated_underlying_usd"] for each in (was, became) for key in keys)
        other = _reason(group, month, old, new, is_estimate=is_estimate, by_rate=by_rate)
        rests = {}
        for name in MEASURES:
            rests[name] = whole = {key: became[key][name] - was[key][name] for key in keys}
            if group.currency in rerated and any(whole.values()):
                left = {key: _beyond_rounding(at_old_rates[key][name] - was[key][name]) for key in keys}
                # A prepayment has the rate of the day that it was paid, and some rows carry their own.
                rests[name] = whole if other == by_rate and _beyond_rounding(sum(left.values(), ZERO)) else left
            for key in keys:
                found[key, by_rate][name] += whole[key] - rests[name][key]
        nets = {name: sum(rest.values(), ZERO) for name, rest in rests.items()}
        changed = [key for key in keys if any(rest[key] for rest in rests.values())]
        owner = _owner(changed, was, at_old_rates)
        is_mixed = not owner and any(map(_beyond_rounding, nets.values()))
        for name, rest in rests.items():
            for key in changed:
                found[key, _mixed(group, other, moves) if is_mixed else by_rule][name] += rest[key]
            if nets[name] and not is_mixed:
                is_rounding = group.currency in rerated and not _beyond_rounding(nets[name])
                found[owner or changed[0], by_rate if is_rounding else other][name] += nets[name]
                found[owner or changed[0], by_rule][name] -= nets[name]
    return [Change(key, amounts, *reason) for (key, reason), amounts in found.items() if any(amounts.values())]


def _sums(lines: Iterable[Line]) -> dict[Key, dict[str, Decimal]]:
    sums: dict[Key, dict[str, Decimal]] = defaultdict(lambda: dict.fromkeys(MEASURES, ZERO))
    for line in lines:
        for name in MEASURES:
            sums[line.key][name] += line.amounts[name]
    return sums


def _converted(line: BuiltLine, old: Basis, new: Basis) -> Line:
    was, now = (basis.rate_on(line.key.currency, line.first_day) for basis in (old, new))
    if not was or not now:
        return line
    return Line(line.key, {name: stored(amount * now / was) for name, amount in line.amounts.items()})


def _beyond_rounding(amount: Decimal) -> Decimal:
    return amount if abs(amount) >= _ROUNDING else ZERO


def _owner(changed: Sequence[Key], was: Mapping[Key, Amounts], now: Mapping[Key, Amounts]) -> Key | None:
    """The line on which the change in these lines' sum must lie, if only one can hold it."""
    if len(changed) == 1:
        return changed[0]
    for origin, goal in permutations(changed) if len(changed) == 2 else ():
        has_moved_whole = not any(now[origin].values()) and not any(was[goal].values())
        # If it shrank, the rest may have been withdrawn where it was.
        has_shrunk = any(abs(was[origin][name]) - abs(now[goal][name]) >= _ROUNDING for name in MEASURES)
        if has_moved_whole and not has_shrunk:
            return goal
    return None


def _mixed(group: Key, other: _Reason, moves: Mapping[str, str]) -> _Reason:
    causes = f"{other[1] or _NEW_ROWS}, together with {', '.join(dict.fromkeys(moves.values()))}"
    return "mixed", f"{group.service}: {causes}" if group.service else causes


def _moves(old: Basis, new: Basis) -> dict[str, str]:
    """The dimensions between whose values rules may have moved cost, each with why."""
    moves = {"app": "the events that a rule splits by"} if old.events != new.events else {}
    for name, rules in new.rules.items():
        if [effect for _, effect in rules] != [effect for _, effect in old.rules[name]]:
            moves[name] = ", ".join(_edited(old.rules[name], rules)) or "the order of the rules"
    return moves


def _edited(old: Sequence[tuple[str, str]], new: Sequence[tuple[str, str]]) -> Iterator[str]:
    names = sorted({name for name, _ in {*old} ^ {*new}})
    yield from (f'"{name}"' for name in names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        yield f"{len(names) - _MOST_NAMED} more"


def _without(key: Key, dimensions: Mapping[str, str]) -> Key:
    targets = tuple(target for target in key.targets if target[0] not in dimensions)
    return key._replace(service="" if "service" in dimensions else key.service, targets=targets)


def _reason(key: Key, month: str, old: Basis, new: Basis, *, is_estimate: bool, by_rate: _Reason) -> _Reason:
    """Why a line's total changed. The loads of other months are not followed, so those may always be new."""
    was, now = old.sources.get(key.source), new.sources.get(key.source)
    if was and now and was.days_in(key.usage_month) != now.days_in(key.usage_month):
        return "settings", f"start_date, or the days of {key.source}"
    has_new_loads = not was or not now or was.loads != now.loads or key.usage_month != month
    if has_new_loads and any(each.is_fees for each in (was, now) if each):
        return "fee", "[[fixed_fees]]"
    if not was or not now:
        return "settings", f"the source {key.source} was {'added' if now else 'removed'}"
    if was.settings != now.settings and not now.is_fees and (is_estimate or not has_new_loads):
        return "fee" if is_estimate else "settings", f"[sources.{key.source}]"
    if not has_new_loads and old.rates.get(key.currency) != new.rates.get(key.currency):
        return by_rate
    if not has_new_loads and old.release != new.release:
        return "settings", f"the upgrade to {new.release}"
    return "vendor", ""
