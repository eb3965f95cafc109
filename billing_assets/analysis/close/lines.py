"""A month's cost in the lines that a statement keeps.

The statement is the lines of the invoice month. Those of the month's days that are on another invoice are kept beside
them, for the bridge.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple, TypeVar

from billing_assets.analysis.invoices import INVOICE_MONTH, USAGE_MONTH, days_of, invoiced_days
from billing_assets.config.attribution import UNATTRIBUTED
from billing_assets.core.cost_model import BY_APP_SERVICE
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader

_SUMS = {
    "cost_usd": "cost_usd",
    "estimated_cost_usd": "estimated_cost_usd",
    "credits_usd": "cost_usd - gross_cost_usd",
    "promotional_credit_usd": "promotional_credit_usd",
    "tax_usd": "case when charge_category = 'tax' then cost_usd else 0 end",
    "amortized_cost_usd": "amortized_cost_usd",
    "underlying_cost_usd": "underlying_cost_usd",
    "estimated_underlying_usd": "estimated_underlying_usd",
}
MEASURES = tuple(_SUMS)
STATED = (*MEASURES, "billed_usd", "usage_cost_usd")

Amounts = Mapping[str, Decimal]


class Key(NamedTuple):
    source: str
    vendor: str
    service: str
    currency: str
    usage_month: str
    invoice_month: str
    targets: tuple[tuple[str, str], ...]
    """Each dimension of the statement, with its value."""


CHARGE_FIELDS = Key._fields[:-1]


@dataclass(frozen=True)
class Line:
    key: Key
    amounts: Amounts

    def stated(self, month: str) -> Amounts:
        """What it adds to the month's statement. `usage_cost_usd` is the cost of the month's days, on any invoice."""
        own = self.amounts if self.key.invoice_month == month else dict.fromkeys(MEASURES, ZERO)
        usage = self.amounts["cost_usd"] if self.key.usage_month == month else ZERO
        return {**own, "billed_usd": own["cost_usd"] - own["estimated_cost_usd"], "usage_cost_usd": usage}


@dataclass(frozen=True)
class BuiltLine(Line):
    """As the marts have it now."""

    first_day: date
    last_day: date


L = TypeVar("L", bound=Line)
K = TypeVar("K", bound=Hashable)


def total(lines: Iterable[Line], month: str) -> dict[str, Decimal]:
    stated = [line.stated(month) for line in lines]
    return {name: sum((each[name] for each in stated), ZERO) for name in STATED}


def grouped(lines: Iterable[L], by: Callable[[L], K]) -> dict[K, list[L]]:
    groups: dict[K, list[L]] = defaultdict(list)
    for line in lines:
        groups[by(line)].append(line)
    return groups


def read_lines(
    reader: Reader, project: Project, month: str, dimensions: Sequence[str], by_day: Collection[str] = ()
) -> list[BuiltLine]:
    """Cost in the currencies of `by_day` has a line for each day. A dimension that is gone is `unattributed`."""
    reach = invoiced_days(days_of(month)) & project.history
    if not reach:
        return []
    keys = ["source", "vendor", "service", "currency", *(d for d in dimensions if d in project.settings.groupable)]
    currencies = ", ".join(map(reader.dialect.text, ["", *sorted(by_day)]))
    rows = reader.query(
        f"select {', '.join(keys)}, {USAGE_MONTH} as usage_month, {INVOICE_MONTH} as month, "
        f"case when currency in ({currencies}) then usage_date end as day, "
        "min(usage_date) as first_day, max(usage_date) as last_day, "
        f"{', '.join(f'sum({sql}) as {name}' for name, sql in _SUMS.items())} "
        f"from {reader.table(BY_APP_SERVICE.name, reach)} "
        f"where {within('usage_date', reach)} and (invoice_month = @month or ({within('usage_date', days_of(month))})) "
        f"group by {', '.join(map(str, range(1, len(keys) + 4)))}",
        month=month,
    )
    return [
        BuiltLine(
            Key(
                *(row["source"], row["vendor"], row["service"] or "", row["currency"]),
                *(row["usage_month"], row["month"]),
                tuple((name, row.get(name) or UNATTRIBUTED) for name in dimensions),
            ),
            {name: row[name] or ZERO for name in MEASURES},
            row["first_day"],
            row["last_day"],
        )
        for row in rows
    ]


def days_behind(month: str, lines: Sequence[BuiltLine]) -> Window:
    """The month, and the days around it that are on its invoices."""
    days = days_of(month)
    return Window.spanning([days.start, days.last, *(day for line in lines for day in (line.first_day, line.last_day))])
