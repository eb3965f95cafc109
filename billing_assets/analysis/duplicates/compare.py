"""Comparing the stored rows of two sources, project by project and day by day."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from billing_assets.analysis.duplicates.charges import CHARGE_KEY, charge_columns, reads_whole_account
from billing_assets.analysis.duplicates.deliveries import StoredFeed
from billing_assets.connector.source import Source
from billing_assets.core.days import Window, runs_of
from billing_assets.core.money import ZERO
from billing_assets.warehouse.bigquery.byte_cap import under_byte_cap
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.warehouse.stored_format import current_loads_sql

Overlap = Literal["all", "some", "none"]
Verdict = Literal["same", "repriced", "different", "unknown"]

# Two formats of one bill round each row differently.
_TOLERANCE = Decimal("0.00001")
_SIDES = ("one", "two")


@dataclass(frozen=True)
class Comparison:
    """What a source holds for one project, day and currency, beside another source."""

    source: str
    other_source: str
    vendor: str
    usage_date: date
    sequence: int
    other_sequence: int
    account: str | None
    project: str | None
    currency: str | None
    amount: Decimal
    shared_amount: Decimal
    overlap: Overlap
    """How many of its charges the other source has too, whatever their amounts."""
    verdict: Verdict
    """On those charges. Repriced: the same use of the same resources. Unknown: none, or they come to nothing."""


def is_close(one: Decimal, other: Decimal) -> bool:
    return abs(one - other) <= max(abs(one), abs(other)) * _TOLERANCE


def compare(reader: Reader, one: StoredFeed, two: StoredFeed, days: Collection[date]) -> Iterator[Comparison]:
    """Compare each feed with the other on these days. Both must have something stored for each of them."""

    def read(window: Window) -> list[Row]:
        return reader.query(_projects_sql(reader, one, two, window))

    accounts: dict[tuple[date, str, str], list[Row]] = defaultdict(list)
    for window in runs_of(days, bridge=7):
        for row in (row for rows in under_byte_cap(window, read) for row in rows if row["usage_date"] in days):
            accounts[row["usage_date"], row["account"], row["currency"]].append(row)
    for (day, _, _), projects in accounts.items():
        for row in projects:
            shared, overlaps, verdict = _judge(one.feed.source, two.feed.source, row, projects)
            for side, own, other, amount, overlap in zip(_SIDES, (one, two), (two, one), shared, overlaps, strict=True):
                if row[f"{side}_charges"]:
                    yield Comparison(
                        *(own.name, other.name, own.feed.vendor, day, own.days[day].sequence, other.days[day].sequence),
                        *(row["account"], row["project"], row["currency"], row[f"{side}_amount"]),
                        *(amount, overlap, verdict),
                    )


def _judge(one: Source, two: Source, row: Row, account: Sequence[Row]) -> tuple[list[Decimal], list[Overlap], Verdict]:
    """Each side's shared amount and overlap, and the verdict. `account` has every project of the row's account."""
    is_in_both = row["one_charges"] and row["two_charges"]
    if reads_whole_account(one):
        is_alike = row["one_charges"] == row["two_charges"] == row["shared_charges"]
        verdict = _by_amount([row], "")
        return _as_one_charge(row, verdict if is_alike or verdict == "unknown" else "different")
    # Google's FOCUS view, for one, gives the billing account as every row's sub-account.
    names_projects_alike = any(each["project"] and each["one_charges"] and each["two_charges"] for each in account)
    both_have_account = all(any(each[f"{side}_charges"] for each in account) for side in _SIDES)
    reports = [{each[f"{side}_report"] for each in account} - {None} for side in _SIDES]
    differ_in_format = one.type != two.type or (any(reports) and reports[0].isdisjoint(reports[1]))
    if differ_in_format and both_have_account and not names_projects_alike:
        return _as_one_charge(row, _across_formats(row, _by_amount(account, "")))
    # Google's standard export leaves out the resources that its detailed one names, and AWS's can.
    differ_in_detail = differ_in_format or (one.type in ("gcp", "aws") and row["one_is_named"] != row["two_is_named"])
    if is_in_both and differ_in_detail and row["share_hours"]:
        verdict = _by_amount([row], "")
        return _as_one_charge(row, _across_formats(row, verdict) if differ_in_format else verdict)
    if not (row["shared_charges"] and row["share_hours"]):
        return [ZERO, ZERO], ["none", "none"], "unknown"
    overlaps: list[Overlap] = ["all" if row[f"{side}_charges"] == row["shared_charges"] else "some" for side in _SIDES]
    verdict = _by_amount([row], "shared_")
    if verdict != "same" and row["one_quantity"] and is_close(row["one_quantity"], row["two_quantity"]):
        verdict = "repriced"
    elif overlaps == ["some", "some"] and row["one_is_named"] and not row["shared_is_named"]:
        verdict = "unknown"  # a flat fee that each of two resource groups pays
    return [row[f"{side}_shared_amount"] for side in _SIDES], overlaps, verdict


def _across_formats(row: Row, verdict: Verdict) -> Verdict:
    """An account has one bill, so two formats of it that differ were only exported at different times."""
    return "repriced" if verdict == "different" and row["account"] else verdict


def _as_one_charge(row: Row, verdict: Verdict) -> tuple[list[Decimal], list[Overlap], Verdict]:
    return [row[f"{side}_amount"] for side in _SIDES], ["all", "all"], verdict


def _by_amount(rows: Sequence[Row], prefix: str) -> Verdict:
    def totals(measure: str) -> list[Decimal]:
        return [sum((row[f"{side}_{prefix}{measure}"] for row in rows), ZERO) for side in _SIDES]

    if any(net := totals("amount")):
        return "same" if is_close(*net) else "different"
    # While credits pay for everything, only the list price tells one bill from another.
    listed = totals("list_amount")
    return "same" if any(listed) and is_close(*listed) else "unknown"


def _projects_sql(reader: Reader, one: StoredFeed, two: StoredFeed, window: Window) -> str:
    by_charge, by_project = [], []
    for side in _SIDES:
        own = f"case when side = '{side}' then"
        by_charge += [f"sum({own} {name} end) as {side}_{name}" for name in ("amount", "list_amount", "quantity")]
        by_charge += [f"count({own} 1 end) > 0 as in_{side}", f"min({own} report end) as {side}_report"]
        by_charge += [f"min({own} usage_start end) as {side}_start", f"max({own} usage_end end) as {side}_end"]
        for name in ("amount", "list_amount"):
            by_project.append(f"coalesce(sum(c.{side}_{name}), 0) as {side}_{name}")
            by_project.append(f"{_sum_if('in_one and in_two', f'c.{side}_{name}')} as {side}_shared_{name}")
        by_project += [
            f"{_sum_if('in_one and in_two and is_named', f'c.{side}_quantity')} as {side}_quantity",
            f"count(case when in_{side} then 1 end) as {side}_charges",
            f"min(c.{side}_report) as {side}_report",
            f"count(case when in_{side} and is_named then 1 end) > 0 as {side}_is_named",
        ]
    keys = "usage_date, account, project, currency"
    rows = " union all ".join(_rows_sql(reader, *each, window) for each in zip((one, two), _SIDES, strict=True))
    # Usage that an API charges nothing for is no charge: one of two keys may have been read without it.
    priced = "amount is not null" if reads_whole_account(one.feed.source) else "true"
    return f"""
        select
            {keys}, {", ".join(by_project)},
            count(case when in_one and in_two then 1 end) as shared_charges,
            count(case when in_one and in_two and is_named then 1 end) > 0 as shared_is_named,
            coalesce(max(one_end) > min(two_start), true) and coalesce(max(two_end) > min(one_start), true)
                as share_hours
        from (
            select
                {keys}, {CHARGE_KEY.format(row="charges")} as charge,
                count(resource_id) > 0 as is_named, {", ".join(by_charge)}
            from ({rows}) as charges where {priced} group by 1, 2, 3, 4, 5
        ) as c
        group by {keys}
    """


def _sum_if(condition: str, amount: str) -> str:
    return f"coalesce(sum(case when {condition} then {amount} end), 0)"


def _rows_sql(reader: Reader, stored: StoredFeed, side: str, window: Window) -> str:
    source, text = stored.feed.source, reader.dialect.text
    table = source.raw_tables[0]
    of_feed = f"source = {text(source.name)} and raw_table = '{table.short_name}' and {within('usage_date', window)}"
    load_ids = sorted({each for day in window if day in stored.days for each in stored.days[day].load_ids})
    # The join decides which rows count. The constants let BigQuery skip the blocks of other loads.
    return f"""
        select '{side}' as side, stored.usage_date, {charge_columns(source, reader.dialect)}
        from {reader.table(table)} as stored
        inner join ({current_loads_sql(reader, of_feed)}) as loads
            on stored.usage_date = loads.usage_date and stored.scope = loads.scope and stored.load_id = loads.load_id
        where {within("stored.usage_date", window)} and loads.vendor = {text(stored.feed.vendor)}
            and stored.source = {text(source.name)} and stored.load_id in ({", ".join(map(text, ["", *load_ids]))})
    """
