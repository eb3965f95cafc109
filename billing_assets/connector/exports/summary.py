"""One pass over a file, which checks every value and adds its rows up into groups."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import TypeVar

from billing_assets.connector.delivery import Stated
from billing_assets.connector.exports.layout import AMORTIZED, Layout
from billing_assets.connector.files.listing import DataFile
from billing_assets.connector.files.queries import FileQuery
from billing_assets.connector.files.reader import FileReader
from billing_assets.core.money import ZERO
from billing_assets.warehouse.duckdb.hashing import hash_of

PART_NUMBER = re.compile(r"(?i)part[-_. ]?\d[\d_-]*|(?<!\d)00\d{3,}(?=[.-])")

T = TypeVar("T")
K = TypeVar("K")


@dataclass(frozen=True, eq=False)
class Group:
    """Rows of one file, day, account and billing period. Every decision moves whole groups."""

    query: FileQuery
    """Selects these rows among others. They are those whose `group_id` is `id`."""
    id: int
    file: str | None
    scope: str | None
    """Where they are stored, if they were read back from the warehouse."""
    day: date
    vendor: str
    account: str
    """Without the leading zeros that a spreadsheet drops. Where the file names no account, the vendor."""
    sub_account: str
    period: str
    report: str
    currency: str
    units_per_usd: Decimal | None
    is_usage: bool
    is_late: bool
    is_increment: bool
    is_invoiced: bool
    row_count: int
    hashes: int
    amount: Decimal
    usd: Decimal | None
    size: Decimal
    """The sum of the amounts without their signs, which a credit cannot hide."""
    first: datetime
    end: datetime
    reach: datetime | None
    """Where its last charge of a day or less ends. One for a whole month does not show that the month has arrived."""
    prepaid_until: date | None
    first_export: datetime | None
    last_export: datetime | None
    first_row: int
    last_row: int
    last_charge: int
    """What its last row is for. By this a file that was rewritten whole is told from one that is cut off."""

    @property
    def is_amortized(self) -> bool:
        return self.report == AMORTIZED

    @property
    def place(self) -> tuple[date, str, str, str, str, bool]:
        """Rows can be versions of each other only within one of these."""
        return self.day, self.vendor, self.account, self.sub_account, self.period, self.is_amortized


def summarize(reader: FileReader, layout: Layout, rows: FileQuery, file: DataFile | None = None) -> list[Group]:
    """`rows` selects the layout's content, `file`, `scope` and `file_row`."""
    account, sub_account = "ltrim(account, '0')", f"ltrim({layout.sub_account}, '0')"
    keys = {
        "day": "cast(usage_start as date)",
        "vendor": layout.vendor,
        "account": f"coalesce({account}, {layout.vendor})",
        "sub_account": f"coalesce({sub_account}, '')",
        "period": "coalesce(invoice_month, strftime(usage_start, '%Y-%m'))",
        "report": layout.report or "''",
        "is_usage": f"coalesce({layout.is_usage}, true)",
        "is_late": f"coalesce({layout.is_late}, false)",
        "is_increment": f"coalesce({layout.is_increment}, false)",
    }
    grain = {name: name for name in ("file", "scope", "currency", "units_per_usd")} | {n: f"key_{n}" for n in keys}
    # The other texts are codes, too short to hash alike.
    names = {"file": "file", "scope": "scope", "vendor": "key_vendor", "account": account, "sub_account": sub_account}
    others = [*(column for name, column in grain.items() if name not in names), f"{layout.net_cost_usd} is null"]
    keyed = rows.within(
        lambda inner: (
            f"""
        select *, {hash_of([*names.values()], others)} as group_id
        from (select *, {", ".join(f"{value} as key_{name}" for name, value in keys.items())} from ({inner}))
        """
        )
    )
    is_brief = "epoch_us(usage_end) - epoch_us(usage_start) <= 25 * 3600 * 1000000::bigint"
    charge = hash_of([sub_account, "service", "sku", layout.resource], ["usage_start"])
    found = reader.query(
        f"""
        select
            group_id as id, {", ".join(f"any_value({column}) as {name}" for name, column in grain.items())},
            count(*) as row_count, sum({layout.row_hash}) as hashes, sum({layout.net_cost}) as amount,
            sum({layout.net_cost_usd}) as usd, sum(abs({layout.amount})) as size,
            min(usage_start) as first, max(coalesce(usage_end, usage_start)) as "end",
            max(case when {is_brief} then usage_end end) as reach, max({layout.prepaid_until}) as prepaid_until,
            min(export_time) as first_export, max(export_time) as last_export,
            bool_and({layout.is_invoiced}) as is_invoiced, min(file_row) as first_row, max(file_row) as last_row,
            arg_max({charge}, file_row) as last_charge
        from ({keyed.sql}) group by group_id order by day, id
        """,
        file,
    )
    times = ("first", "end", "reach", "first_export", "last_export")
    return [
        Group(keyed, **row | {name: row[name] and row[name].replace(tzinfo=UTC) for name in times}) for row in found
    ]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return dict(found)


def content_hash(groups: Sequence[Group]) -> str:
    """Neither the order of the rows nor the files that they came in changes it."""
    return f"{sum(group.row_count for group in groups)}:{sum(group.hashes for group in groups):x}"


def size_of(groups: Iterable[Group]) -> Decimal:
    return sum((group.size for group in groups), ZERO)


def span_of(groups: Sequence[Group]) -> tuple[datetime, datetime]:
    """Where ordinary charges start, and how far usage reaches."""
    ordinary = [group for group in groups if not group.is_late] or groups
    reaches = [group.reach for group in ordinary if group.is_usage and group.reach]
    return min(group.first for group in ordinary), max(reaches or [group.end for group in ordinary])


def stated_totals(groups: Iterable[Group]) -> tuple[Stated, ...]:
    totals = []
    for (currency, rate, lacks_usd), same in grouped(
        groups, lambda group: (group.currency, group.units_per_usd, group.usd is None)
    ).items():
        amount, usd = sum((group.amount for group in same), ZERO), sum((group.usd or ZERO for group in same), ZERO)
        totals.append(Stated.at_rate(currency, amount, rate) if lacks_usd else Stated(currency, amount, usd))
    return tuple(totals)
