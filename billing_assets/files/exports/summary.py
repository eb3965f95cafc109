"""One pass over a file, which checks every value and says what the file holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property

from billing_assets.files.exports.layout import Layout
from billing_assets.files.listing import DataFile
from billing_assets.files.reader import FileReader
from billing_assets.money import ZERO
from billing_assets.vendors.delivery import Stated
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.interface import Row
from billing_assets.window import Window

_SMALL_BYTES = 2 * 2**20

Key = tuple[date, str]
"""A day and a scope."""


@dataclass
class Tally:
    """Rows added up. Neither their order nor the files that they came in changes it."""

    vendor: str
    rows: int = 0
    hashes: int = 0
    amounts: dict[tuple[str, Decimal | None], Decimal] = field(default_factory=lambda: defaultdict(lambda: ZERO))
    """By currency and the rows' own rate."""

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.hashes += other.hashes
        for currency, amount in other.amounts.items():
            self.amounts[currency] += amount

    @property
    def content_hash(self) -> str:
        return f"{self.rows}:{self.hashes:x}"

    @property
    def stated(self) -> tuple[Stated, ...]:
        return tuple(
            Stated(currency, amount, amount / rate if rate and currency != "USD" else None)
            for (currency, rate), amount in self.amounts.items()
        )


def total(tallies: Iterable[Tally], vendor: str = "") -> Tally:
    result = Tally(vendor)
    for tally in tallies:
        result.add(tally)
    return result


@dataclass(frozen=True)
class Coverage:
    """The stretch of time that a file has ordinary charges for, in one billing account."""

    account: str | None
    scopes: Mapping[str, str]
    """Each with its vendor."""
    first: datetime
    last: datetime
    reach: datetime
    """Where the last charge ends."""
    days: Window
    first_export: datetime | None
    as_of: datetime
    charged: frozenset[date]
    """The days with ordinary charges."""

    def spanned(self, append_only: bool) -> frozenset[date]:
        """An increment says nothing of an empty day before its first export: the rows before that came late."""
        since = self.first_export.date() if append_only and self.first_export else date.min
        return self.charged.union(day for day in self.days if day >= since)


@dataclass(frozen=True, eq=False)
class Contents:
    file: DataFile
    sql: str
    """Selects `usage_date`, `scope`, `file`, `file_row` and the layout's content."""
    tallies: Mapping[Key, Tally]
    coverages: list[Coverage]
    charges: Mapping[Key, list[datetime]]
    """When some of each slice's charges start, among them its first and its last."""

    @cached_property
    def days(self) -> frozenset[date]:
        return frozenset(day for day, _ in self.tallies).union(*(each.days for each in self.coverages))

    @cached_property
    def scopes(self) -> frozenset[str]:
        return frozenset(scope for _, scope in self.tallies)

    @cached_property
    def digest(self) -> str:
        return total(self.tallies.values()).content_hash


def read_contents(reader: FileReader, layout: Layout, file: DataFile, now: datetime) -> Contents:
    typed = reader.read(file, layout.columns, layout.what, layout.recognize)
    content = ", ".join(
        f"cast({layout.derived.get(name, name)} as {DUCKDB.type(layout.table.columns[name])}) as {name}"
        for name in layout.content
    )
    rows = (
        f"select {content}, {DUCKDB.text(file.name)} as file, file_row from (select *, {layout.shared} from ({typed}))"
    )
    sql = f"select *, cast(usage_start as date) as usage_date, {layout.scope} as scope from ({rows})"
    if file.size < _SMALL_BYTES:
        # Planning this query costs more than running it, and hundreds of small files meet in later ones.
        sql = f"select * from {reader.keep(sql, file)}"
    groups = summarize(reader, layout, sql, file)
    charges: dict[Key, list[datetime]] = defaultdict(list)
    for group in groups:
        charges[group["usage_date"], group["scope"]] += [group[end].replace(tzinfo=UTC) for end in ("first", "last")]
    return Contents(file, sql, tally(groups), _coverages(groups, min(file.modified, now)), dict(charges))


def summarize(reader: FileReader, layout: Layout, sql: str, file: DataFile | None = None) -> list[Row]:
    # A fee for a whole month does not show that the month's usage has arrived.
    is_brief = "epoch_us(usage_end) - epoch_us(usage_start) <= 25 * 3600 * 1000000::bigint"
    return reader.query(
        f"""
        select
            usage_date, scope, {layout.vendor} as vendor, account, currency, units_per_usd,
            coalesce({layout.is_late}, false) as is_late, count(*) as row_count,
            sum({layout.row_hash}) as hashes, sum({layout.net_cost}) as amount,
            min(usage_start) as first, max(usage_start) as last, max(usage_end) as any_reach,
            max(case when {is_brief} then usage_end end) as reach,
            min(export_time) as first_export, max(export_time) as last_export
        from ({sql}) group by 1, 2, 3, 4, 5, 6, 7
        """,
        file,
    )


def tally(groups: Iterable[Row]) -> dict[Key, Tally]:
    tallies: dict[Key, Tally] = {}
    for group in groups:
        amounts = {(group["currency"], group["units_per_usd"]): group["amount"]}
        found = tallies.setdefault((group["usage_date"], group["scope"]), Tally(group["vendor"]))
        found.add(Tally(group["vendor"], group["row_count"], group["hashes"], amounts))
    return tallies


def _coverages(groups: Iterable[Row], written: datetime) -> list[Coverage]:
    accounts: dict[str | None, list[Row]] = defaultdict(list)
    for group in groups:
        accounts[group["account"]].append(group)
    return [_coverage(found, written) for found in accounts.values() if not all(each["is_late"] for each in found)]


def _coverage(groups: list[Row], written: datetime) -> Coverage:
    def moments(column: str, late_too: bool = False) -> list[datetime]:
        return [g[column].replace(tzinfo=UTC) for g in groups if g[column] and (late_too or not g["is_late"])]

    first, last = min(moments("first")), max(moments("last"))
    reach = max(moments("reach"), default=None) or min(max(moments("any_reach"), default=last), written)
    return Coverage(
        account=groups[0]["account"],
        scopes={group["scope"]: group["vendor"] for group in groups},
        first=first,
        last=last,
        reach=reach,
        days=Window(first.date(), max(Window.inclusive(first.date(), last.date()).end, reach.date())),
        first_export=min(moments("first_export", late_too=True), default=None),
        as_of=min([written, *sorted(moments("last_export", late_too=True))[-1:]]),
        charged=frozenset(moment.date() for moment in moments("first")),
    )
