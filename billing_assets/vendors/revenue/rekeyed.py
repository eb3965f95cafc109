"""Invoices that come again under another key, since their export gained ids, lost them, or has other ones."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from billing_assets.connector.files.reader import FileReader
from billing_assets.core.errors import SourceError
from billing_assets.vendors.revenue.corrections import note_voided
from billing_assets.vendors.revenue.exports import REFUNDS
from billing_assets.vendors.revenue.lines import Read
from billing_assets.vendors.revenue.memory import Seen, changed_settings
from billing_assets.warehouse.dialect import DUCKDB, day_literal
from billing_assets.warehouse.interface import Row

_IS_REFUND = f"ends_with(export, '{REFUNDS}')"


def drop_repeats(reader: FileReader) -> None:
    """Keys of different kinds cannot be compared, so the merchant, the day and the amounts tell the `candidates`."""
    mixed = reader.query(f"""
        -- An ordered list for every merchant and day would take seconds.
        with shared as (
            select merchant_id, invoice_date from candidates group by all having min(kind) != max(kind)
        )
        select invoice_date, list(
            struct_pack(line.rowid, invoice_key, kind, export, read_from, recency, amount, counts, is_new)
            order by recency desc, read_from nulls last, kind
        ) as lines
        from candidates as line
        semi join shared
            on line.invoice_date = shared.invoice_date and line.merchant_id is not distinct from shared.merchant_id
        group by merchant_id, invoice_date, currency, amount < 0, {_IS_REFUND}
        having count(distinct kind) > 1 and bool_or(is_new) order by invoice_date
    """)
    if not mixed:
        return
    repeats: list[Row] = []
    voided: dict[int, int] = {}
    alike = _kinds_of_the_same_invoices(reader)
    for found in mixed:
        sides: dict[str, list[Row]] = {}
        for line in found["lines"]:
            sides.setdefault(line["kind"], []).append(line)
        leader, *others = sides.values()
        for side in others:
            newer, older = _comparable(leader, side), _comparable(side, leader)
            if frozenset((leader[0]["kind"], side[0]["kind"])) not in alike:
                continue
            if not newer or not older or _files(side) & _files(leader):
                continue  # one file lists both, or both counted before, so they are two
            if _holds(newer, older):
                repeats += older
                voided |= {line["invoice_key"]: void["rowid"] for void in newer if not void["counts"] for line in older}
            elif all(line["counts"] for line in (*newer, *older)) and _holds(older, newer):
                repeats += newer
                leader = side
            else:
                one, other = older[0]["export"], newer[0]["read_from"] or newer[0]["export"]
                raise SourceError(
                    f"{one} and {other} give one merchant different amounts on {found['invoice_date']}, and their ids "
                    "cannot be compared, so it may be one invoice or two. What is stored stays. If two, export both "
                    f"with ids in the same column. If one, correct {one}, or remove it and {_forget([one])}."
                )
    note_voided(reader, voided)
    reader.query(f"delete from candidates where rowid in (select unnest({[-1, *(line['rowid'] for line in repeats)]}))")


def _kinds_of_the_same_invoices(reader: FileReader) -> set[frozenset[str]]:
    """Two billing systems may charge one merchant on one day. Two exports of one do so on most days that both span."""
    shares = reader.query("""
        with days as (select distinct kind, merchant_id, invoice_date from candidates where invoice_date is not null),
        spans as (select kind, min(invoice_date) as first, max(invoice_date) as last from days group by kind)
        select one.kind, spans.kind as other, count(two.kind) as met
        from days as one
        inner join spans on one.kind != spans.kind and one.invoice_date between first and last
        left join days as two
            on two.kind = spans.kind and two.invoice_date = one.invoice_date
            and two.merchant_id is not distinct from one.merchant_id
        group by all having 2 * met > count(*)
    """)
    mostly = {(row["kind"], row["other"]): row["met"] for row in shares}
    return {frozenset(pair) for pair, met in mostly.items() if met > 1 or pair[::-1] in mostly}


def _comparable(lines: Sequence[Row], others: Sequence[Row]) -> list[Row]:
    """Lines that are stored side by side are known to differ."""
    has_new = any(line["is_new"] for line in others)
    return [line for line in lines if has_new or line["is_new"]]


def _files(lines: Sequence[Row]) -> set[str]:
    return {line[key] for line in lines if line["read_from"] for key in ("export", "read_from")}


def _holds(lines: Sequence[Row], others: Sequence[Row]) -> bool:
    """One export may have more of the day than the other, or a row for each item where the other has totals."""
    has: list[Decimal] = [line["amount"] for line in lines]
    wanted: list[Decimal] = [line["amount"] for line in others if line["counts"]]
    return Counter(wanted) <= Counter(has) or sum(wanted) == sum(has)


def refuse_lookalikes(reader: FileReader, reads: Sequence[Read], before: Seen) -> None:
    """Two invoices can be equal. When most of those that are no longer exported have a new twin, it is no chance."""
    suspects: dict[str, str] = {}
    pairs = reader.query("""
        select export, read_from
        from (select distinct export from candidates where read_from is null)
        cross join (select distinct read_from from candidates where is_new) order by all
    """)
    by_label = {each.export.label: each for each in reads}
    for pair in pairs:
        label, read = pair["export"], by_label[pair["read_from"]]
        if label.endswith(REFUNDS) == read.export.holds_refunds and _has_twins(reader, label, read, before):
            suspects[label] = read.export.name
    if suspects:
        one, other = next(iter(suspects.items()))
        raise SourceError(
            f"{other} seems to repeat invoices that were loaded from {one}, under other ids or columns. What is stored "
            f"stays. If they are the same, export all that you want to keep and {_forget(list(suspects))}. If they are "
            "further invoices, put the earlier ones back for one run."
        )


def _has_twins(reader: FileReader, label: str, read: Read, before: Seen) -> bool:
    seen = before.get(label, {})
    changed, runs = changed_settings(seen, read), seen.get("dates")
    if not runs or not read.dates:
        return False
    first, last = runs[0].partition("/")[0], runs[-1].partition("/")[2]
    day = "invoice_date"
    if {seen.get("keyed_by", {}).get("date_order"), read.keyed_by["date_order"]} == {"dmy", "mdy"}:
        day = "coalesce(try_cast(strftime(invoice_date, '%Y-%d-%m') as date), invoice_date)"
    elif first > str(read.dates.last) or last < str(read.dates.start):
        return False
    # A value that now comes from another column is expected to differ.
    same = ["new.amount = old.amount", "new.currency = old.currency"]
    same += [] if "merchant_id" in changed else ["new.merchant_id is not distinct from old.merchant_id"]
    same += [f"new.invoice_date between '{first}' and '{last}'" if "date" in changed else "new.invoice_date = old.day"]
    [found] = reader.query(f"""
        with old as (
            select *, {day} as day from candidates where export = {DUCKDB.text(label)} and read_from is null
                and {day} between {day_literal(read.dates.start)} and {day_literal(read.dates.last)}
        ),
        new as (from candidates where is_new and read_from = {DUCKDB.text(read.export.label)})
        select count(*) as twins, count(distinct old.day) as days, (select count(*) from old) as lines
        from old semi join new on {" and ".join(same)}
    """)
    # Exports that follow each other may share one day, on which a merchant bought the same thing again.
    return bool(2 * found["twins"] > found["lines"] and (found["twins"] if changed else found["days"]) > 1)


def _forget(labels: Sequence[str]) -> str:
    names = ", ".join(f'"{label}"' for label in labels)
    return f"set forget = [{names}] in [revenue] for one run"
