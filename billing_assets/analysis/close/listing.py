"""A closed month's changes as people see them: summed by cause and by what the statement shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from billing_assets.analysis.close.causes import Cause, Change
from billing_assets.analysis.close.lines import Amounts, total
from billing_assets.core.money import ZERO

COUNTED = {
    "cost_usd": "",
    "usage_cost_usd": " by day of usage",
    "amortized_cost_usd": " amortized",
    "underlying_cost_usd": " before credits",
    "credits_usd": " of credits",
    "tax_usd": " of tax",
}
"""The amounts in which a change is news, and what to call each. Credits can hide any change from the total."""


@dataclass(frozen=True)
class Listed:
    cause: Cause
    vendor: str
    service: str
    """Empty where a rule had a part, so that renaming a service is no change."""
    targets: tuple[tuple[str, str], ...]
    detail: str
    amounts: Amounts
    seen_at: datetime | None
    """When it last changed. None until a check has recorded that."""

    @property
    def size(self) -> Decimal:
        """An estimate that became a bill of the same amount has none."""
        return max(abs(self.amounts[name]) for name in COUNTED)


def list_changes(month: str, changes: Iterable[tuple[datetime | None, Change]]) -> list[Listed]:
    """The largest first. Changes that undid each other are left out, and nothing else is."""
    groups: dict[tuple[Cause, str, str, tuple[tuple[str, str], ...]], list[tuple[datetime | None, Change]]]
    groups = defaultdict(list)
    for seen_at, change in changes:
        key = change.key
        service = "" if change.cause in ("rule", "mixed") else key.service
        groups[change.cause, key.vendor, service, key.targets].append((seen_at, change))
    listed = []
    for group, found in sorted(groups.items()):
        amounts = total((change for _, change in found), month)
        if any(amounts.values()):
            times = [seen_at for seen_at, _ in found if seen_at]
            details = sorted({detail for _, change in found for detail in _details(month, change) if detail})
            listed.append(Listed(*group, "; ".join(details), amounts, max(times) if len(times) == len(found) else None))
    return sorted(listed, key=lambda each: -each.size)


def _details(month: str, change: Change) -> Iterable[str]:
    yield from change.detail.split("; ")
    if change.cause != "rule" and change.key.invoice_month != month:
        yield f"on the {change.key.invoice_month} invoice"
    if change.cause != "rule" and change.key.usage_month != month:
        yield f"usage of {change.key.usage_month}"


def size_of(changes: Sequence[Listed]) -> Decimal:
    """The dollars that changed. What a rule moves leaves one line and enters another, and counts once."""
    return sum((each.size / (2 if each.cause == "rule" else 1) for each in changes), ZERO)
