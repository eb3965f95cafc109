"""Giving each cost row its tokens. Anthropic reports the two apart, and the cost report knows no API keys."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from billing_assets.connector.api.apportion import apportion
from billing_assets.vendors.anthropic.reports import Count, Group, Line

_PRICED_BY = ("model", "service_tier", "context_window", "inference_geo")


@dataclass(frozen=True)
class Part:
    """A cost row, one API key's share of it, or usage that no row charges for."""

    day: date
    group: Group
    api_key_id: str | None
    payload: dict[str, Any]
    cents: Decimal | None
    currency: str = "USD"


def with_tokens(lines: Sequence[Line], counts: Iterable[Count], *, has_keys: bool) -> Iterator[Part]:
    """Every cent and every token is in exactly one part. `has_keys`: the cost rows name their key and product."""

    def place(day: date, group: Group, item: str | None) -> tuple[Any, ...]:
        return day, group.workspace_id, item, (group.api_key_id, group.product) if has_keys else ()

    # Rows can differ in a way that usage does not show, such as speed. The largest then carries the tokens of all.
    alike: dict[tuple[Any, ...], list[Line]] = defaultdict(list)
    for line in sorted(lines, key=lambda line: (-line.cost.amount, line.row.model_dump_json())):
        alike[place(line.day, line.group, line.item)].append(line)
    used: dict[Line, Counter[str | None]] = defaultdict(Counter)
    for count in counts:
        rows = [line for line in alike[place(count.day, count.group, count.item)] if _may_charge(line, count)]
        if not rows:
            yield _unbilled(count)
            continue
        best = max(rows, key=lambda line: sum(one == two for one, two in _traits(line, count)))
        used[best][count.group.api_key_id] += count.quantity
        for line in rows:
            if _traits(line, count) == _traits(best, count):
                used.setdefault(line, Counter())
    for line in lines:
        yield from _parts(line, used.get(line))


def _traits(line: Line, count: Count) -> list[tuple[str | None, ...]]:
    return [tuple(_known(getattr(each.group, name)) for each in (line, count)) for name in _PRICED_BY]


def _known(value: str | None) -> str | None:
    return None if value == "not_available" else value


def _may_charge(line: Line, count: Count) -> bool:
    """A trait that either report leaves out matches any. Priority Tier is paid for by a commitment instead."""
    if count.group.service_tier == "priority" and line.group.service_tier != "priority":
        return False
    return all(one == two or None in (one, two) for one, two in _traits(line, count))


def _parts(line: Line, used: Counter[str | None] | None) -> Iterator[Part]:
    def part(api_key_id: str | None, cents: Decimal, payload: dict[str, Any]) -> Part:
        return Part(line.day, line.group, api_key_id, payload, cents, line.cost.currency)

    whole = line.cost.amount
    if used is None:
        yield part(line.group.api_key_id, whole, line.row.payload())
    elif len(used) <= 1:
        yield part(next(iter(used), line.group.api_key_id), whole, line.row.payload(quantity=used.total()))
    else:
        for key, share in apportion(whole, {key: used[key] for key in sorted(used, key=str)}).items():
            yield part(key, share, line.row.payload(quantity=used[key], share_of=whole) | {"amount": share})


def _unbilled(count: Count) -> Part:
    kind = {"cost_type": count.item} if count.item == "web_search" else {"token_type": count.item}
    named = count.group.model_dump(include={"workspace_id", "product", *_PRICED_BY})
    return Part(count.day, count.group, count.group.api_key_id, named | kind | {"_quantity": count.quantity}, None)
