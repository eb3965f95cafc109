"""Several billing accounts of one provider: a day that one of them has not delivered is missing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from typing import Any

from billing_assets.files.exports import AWAITED
from billing_assets.files.exports.summary import Coverage
from billing_assets.files.memory import as_runs, days_from
from billing_assets.vendors.delivery import Slice


class Accounts:
    """For each billing account, its vendors, the days that its files have spanned and the day that they reach."""

    def __init__(self, memo: Mapping[str, Any]) -> None:
        self.memo = dict(memo.get("accounts", {}))

    def advance(self, coverage: Coverage, spanned: frozenset[date]) -> None:
        if coverage.account:
            known = self.memo.get(coverage.account, {"vendors": [], "days": [], "reach": ""})
            self.memo[coverage.account] = {
                "vendors": sorted({*known["vendors"], *coverage.scopes.values()}),
                "days": as_runs(days_from(known["days"]) | spanned),
                "reach": max(known["reach"], coverage.reach.date().isoformat()),
            }

    def marks(self, slices: Sequence[Slice], closed: Collection[str], start: date) -> list[Slice]:
        """Mark the days of `slices` that lack an account, and release the earlier marks that no longer hold."""
        delivered = {(each.usage_date, each.vendor) for each in slices if not each.scope.startswith(AWAITED)}
        awaited = set(self._awaited(delivered, closed, start))
        marked = {(each.usage_date, each.vendor, each.scope) for each in slices if each.scope.startswith(AWAITED)}
        return [
            Slice(day, vendor, "awaited" if is_awaited else "released", 0, not is_awaited, scope)
            for day, vendor, scope in sorted(awaited | marked)
            for is_awaited in [(day, vendor, scope) in awaited]
        ]

    def _awaited(
        self, delivered: Collection[tuple[date, str]], closed: Collection[str], start: date
    ) -> Iterator[tuple[date, str, str]]:
        for account, known in self.memo.items():
            days = days_from(known["days"])
            if account in closed or max(days) < start:
                continue
            for vendor in known["vendors"]:
                reaches = [each["reach"] for each in self.memo.values() if vendor in each["vendors"]]
                if len(reaches) > 1:
                    # The day that it stops in the middle of is missing too, once another account is past it.
                    whole = {day for day in days if not known["reach"] <= day.isoformat() < max(reaches)}
                    lacking = {day for day, name in delivered if name == vendor} - whole
                    first, scope = min(days), f"{AWAITED}{vendor}/{account}"
                    yield from ((day, vendor, scope) for day in lacking if day >= first)
