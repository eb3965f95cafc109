"""What a source hands to ingestion."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from billing_assets.connector.bills import Bill
from billing_assets.core.days import Window
from billing_assets.core.money import ZERO
from billing_assets.warehouse.interface import Rows, Select
from billing_assets.warehouse.tables.schema import Table


@dataclass(frozen=True)
class Stated:
    """A net total as the vendor states it, added up without dbt."""

    currency: str
    amount: Decimal
    usd: Decimal | None = None
    """Set when the rows carry their own rate. Otherwise `[[currency_rates]]` must have one."""

    @classmethod
    def at_rate(cls, currency: str, amount: Decimal, units_per_usd: Decimal | None) -> "Stated":
        return cls(currency, amount, amount / units_per_usd if units_per_usd and currency != "USD" else None)


@dataclass(frozen=True)
class Slice:
    """The unit of replacement: all of a source's rows for one day and scope. No rows means $0."""

    usage_date: date
    vendor: str
    content_hash: str
    row_count: int
    is_final: bool
    """False while the vendor may still be adding the day's ordinary usage."""
    scope: str = ""
    """Scopes of a day add up, and each is replaced on its own."""
    stated: tuple[Stated, ...] = ()
    proves_day: bool = True
    """False when its rows count but the day is still missing, as with a fee dated ahead. Only in the first table."""
    prepaid_until: date | None = None
    """The latest `prepaid_until` that staging gives its rows. Such a slice is wanted even from before `start_date`."""


@dataclass(frozen=True)
class Batch:
    """Slices of one raw table, and their rows: every column but `source` and `load_id`.

    Rows outside the slices are ignored. `line_id` is unique within a slice, and
    the same whenever the same data is read.
    """

    table: Table
    slices: Sequence[Slice]
    rows: Rows | Select
    selects_only_changes: bool = False
    """The query already leaves out every slice that is unchanged or not listed, so it need not be filtered."""


@dataclass(frozen=True)
class Gap:
    """Why some days of a vendor are missing, and what settles it."""

    kind: Literal["held", "stopped", "closed"]
    """A closed export leaves no day missing. Its days are those on which its cost falls away."""
    id: str
    cause: str
    vendor: str
    days: Window


@dataclass(frozen=True)
class Delivery:
    """Committed whole or not at all. A day without a slice keeps what it had, or stays unknown."""

    batches: Sequence[Batch] = ()
    memo: Mapping[str, Any] | None = None
    """JSON to hand back at the next fetch. Saved after the commit, so it may be a run behind."""
    notes: Sequence[str] = ()
    """For the person running the pipeline, such as where the vendor's history ends."""
    gaps: Sequence[Gap] | None = None
    """All that the source now has, or None if they are as before. Its memo must change with them."""
    bills: Sequence[Bill] | None = None
    """All that a sheet now has, or None if they are as before."""


@dataclass(frozen=True)
class VendorFigure:
    """The vendor's own total for a month or cycle, from a call other than the one we ingest."""

    period: Window
    measure: Literal["total_usd", "usage_usd", "quantity"]
    """Held against our net cost, our net cost of usage lines, or our usage amount."""
    amount: Decimal
    origin: str


@dataclass(frozen=True)
class Record:
    """One row of an API reply."""

    usage_date: date
    payload: Mapping[str, Any]
    stated: Stated | None = None
    """None when the vendor states no money and we estimate it."""
    prepaid_until: date | None = None


@dataclass
class _Day:
    payloads: list[str] = field(default_factory=list)
    amounts: dict[str, Decimal] = field(default_factory=lambda: defaultdict(lambda: ZERO))
    prepaid_until: list[date] = field(default_factory=list)


def json_batch(
    table: Table,
    vendor: str,
    days: Iterable[date],
    records: Iterable[Record],
    is_final: Callable[[date], bool],
    scope: str = "",
) -> Batch:
    """Snapshot each of `days` into a table with a `payload` column. Records of other days are left out."""
    by_day = {day: _Day() for day in days}
    for record in records:
        if found := by_day.get(record.usage_date):
            found.payloads.append(to_json(record.payload))
            found.prepaid_until += filter(None, [record.prepaid_until])
            if record.stated:
                found.amounts[record.stated.currency] += record.stated.amount
    slices, rows = [], []
    for day, found in by_day.items():
        payloads = sorted(found.payloads)
        digest = hashlib.sha256("\n".join(payloads).encode()).hexdigest()[:32]
        stated = tuple(Stated(currency, amount) for currency, amount in found.amounts.items())
        until = max(found.prepaid_until, default=None)
        slices.append(Slice(day, vendor, digest, len(payloads), is_final(day), scope, stated, prepaid_until=until))
        rows += [{"usage_date": day, "scope": scope, "line_id": n, "payload": p} for n, p in enumerate(payloads)]
    return Batch(table, slices, rows)


def joined(table: Table, batches: Iterable[Batch]) -> Batch:
    """The JSON batches of several scopes as one, since each batch is a load job on BigQuery."""
    slices: list[Slice] = []
    rows: list[Mapping[str, Any]] = []
    for batch in batches:
        assert not isinstance(batch.rows, Select)
        slices += batch.slices
        rows += batch.rows
    return Batch(table, slices, rows)


def to_json(value: Any) -> str:
    """Canonical JSON. Decimals become strings, since both engines read JSON numbers as floats."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=_as_text)


def _as_text(value: Decimal | date) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else value.isoformat()
