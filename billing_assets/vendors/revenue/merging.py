"""Which lines count, of those stored and those just read. Exports overlap, roll on, and are tidied away."""

from collections.abc import Collection, Mapping, Sequence

from billing_assets.connector.files.columns import folded
from billing_assets.connector.files.reader import FileReader
from billing_assets.core.errors import SourceError
from billing_assets.vendors.revenue.corrections import Corrections, find_overruled
from billing_assets.vendors.revenue.cut_days import drop_cut_days
from billing_assets.vendors.revenue.lines import Read
from billing_assets.vendors.revenue.memory import Seen, misread_days
from billing_assets.vendors.revenue.rekeyed import drop_repeats, refuse_lookalikes
from billing_assets.vendors.revenue.tables import LINE
from billing_assets.warehouse.dialect import DUCKDB, day_literal

_MANY = 5
_RESTATED_SHARE = 0.1


def merge(
    reader: FileReader,
    stored: str,
    reads: Sequence[Read],
    before: Seen,
    corrections: Corrections,
    forgotten: Collection[str],
) -> list[str]:
    """Makes the table `lines`, and returns notes. Of several exports that hold an invoice, the newest has it right."""
    fresh = reader.union(
        [f"select *, true as counts, 0 as age, '' as recency, '' as ids from {stored} limit 0"]
        + [
            f"select *, {age} as age, '{each.recency}' as recency, {_ids(each.keyed_by)} as ids from {each.lines}"
            for age, each in enumerate(sorted(reads, key=lambda each: each.recency))
        ]
    )
    reader.query(f"create temp table fresh as {fresh}")
    drop_cut_days(reader, stored)
    spans = ", ".join(
        f"({DUCKDB.text(each.export.label)}, {day_literal(each.dates.start)}, {day_literal(each.dates.last)})"
        for each in reads
        if each.dates
    )
    is_forgotten = f"export in ({', '.join(map(DUCKDB.text, ['', *forgotten]))})"
    # A line stays with the oldest export that has it, so that a further copy changes nothing that is stored.
    reader.query(f"""
        create temp table holders as
        select invoice_key, max(age) as age, arg_min(export, age) as export from fresh group by all;
        create temp table spans as
        -- An export that no longer reaches as far as it did may have only part of its first or last day.
        select
            export,
            first_day + cast(min(invoice_date) < first_day as integer) as first_day,
            last_day - cast(max(invoice_date) > last_day as integer) as last_day
        from (values {spans or "('', null::date, null::date)"}) as given (export, first_day, last_day)
        inner join {stored} using (export) group by export, given.first_day, given.last_day;
        create temp table unseen as
        select
            {LINE},
            coalesce(invoice_date between first_day and last_day, false) or {_is_misread(stored, reads, before)}
                as is_withdrawn
        from {stored} as line anti join holders using (invoice_key) left join spans using (export)
        where not {is_forgotten}
    """)
    _refuse_reused_ids(reader, stored, is_forgotten)
    _refuse_loss(reader, stored, is_forgotten)
    find_overruled(reader, corrections, forgotten)
    _gather_candidates(reader, stored, before)
    drop_repeats(reader)
    refuse_lookalikes(reader, reads, before)
    reader.query(f"create temp table lines as select {LINE} from candidates where counts")
    return _doubts(reader) if len(reads) > 1 else []


def _ids(keyed_by: Mapping[str, str]) -> str:
    return DUCKDB.text(folded(keyed_by["invoice_id"])) if keyed_by else "null"


def _is_misread(stored: str, reads: Sequence[Read], before: Seen) -> str:
    """Only a refund, or a line without an id, has its date in its key."""
    cases = []
    for each in reads:
        if days := misread_days(before, each):
            own = f"export = {DUCKDB.text(each.export.label)}"
            # A file that has moved on may have left part of its first day behind.
            first = f"date '{before[each.export.label]['held'][0].partition('/')[0]}'"
            is_left = (
                f"invoice_date = {first} and exists (from {stored} where {own} and invoice_date < {first}) and not "
                f"exists (from {each.lines} where merchant_id is not distinct from line.merchant_id "
                "and amount = line.amount)"
            )
            cases.append(f"({own} and invoice_date in ({', '.join(map(day_literal, days))}) and not ({is_left}))")
    return f"((invoice_key < 0 or amount < 0) and ({' or '.join(cases) or 'false'}))"


def _gather_candidates(reader: FileReader, stored: str, before: Seen) -> None:
    """One version of each key. `read_from` is null for what is only stored, and a key's `kind` is its ids' column."""
    earlier = ", ".join(
        f"({DUCKDB.text(label)}, '{seen.get('recency', '')}', {_ids(seen.get('keyed_by', {}))})"
        for label, seen in before.items()
    )
    held = LINE.replace("export", "holders.export")
    reader.query(f"""
        create temp table candidates as
        with renumbered as (
            select export from unseen where is_withdrawn
            except select export from {stored} semi join holders using (invoice_key)
        ),
        kept as (
            select {LINE} from unseen where not is_withdrawn
            union all
            select {held} from {stored} semi join overruled using (invoice_key) inner join holders using (invoice_key)
        )
        select
            {LINE}, true as counts, null::varchar as read_from, coalesce(recency, '') as recency, false as is_new,
            case
                when invoice_key < 0 then '' when export in (from renumbered) then '(earlier ids)'
                else coalesce(ids, (select min(ids) from fresh))
            end as kind
        from kept left join (values {earlier or "('', '', '')"}) as earlier (export, recency, ids) using (export)
        union all
        select
            {held}, counts, fresh.export, recency, invoice_key not in (select invoice_key from {stored}),
            if(invoice_key < 0, '', ids)
        from fresh inner join holders using (invoice_key, age) anti join overruled using (invoice_key)
    """)


def _refuse_reused_ids(reader: FileReader, stored: str, is_forgotten: str) -> None:
    """Where numbers start again in each file, the newer invoices would take the place of the older."""
    for each in reader.query(f"""
        select min(export) as one, max(export) as other
        from (
            select invoice_key, export, min(merchant_id) as merchant_id, min(invoice_date) as invoice_date
            from (
                select {LINE} from fresh where invoice_key >= 0
                union all
                select {LINE} from {stored} semi join holders using (invoice_key)
                where not {is_forgotten} and export not in (select distinct export from fresh)
            )
            group by all
        )
        group by invoice_key having min(merchant_id) != max(merchant_id) and min(invoice_date) != max(invoice_date)
        order by all limit 1
    """):
        raise SourceError(
            f"{each['one']} and {each['other']} have the same invoice_id for different merchants and days. What is "
            "stored stays. Give each invoice an id of its own, or leave that column out."
        )


def _refuse_loss(reader: FileReader, stored: str, is_forgotten: str) -> None:
    """A file that is sorted by anything but the date loses invoices of every day when it is cut."""
    for each in reader.query(f"""
        select export, had, has
        from (
            select export, count(*) as had from {stored} inner join spans using (export)
            where invoice_date between first_day and last_day and not {is_forgotten} group by all
        )
        inner join (
            select export, count_if(invoice_date between first_day and last_day) as has
            from fresh inner join spans using (export) group by all
        ) using (export)
        where had - has >= greatest({_MANY}, had * {_RESTATED_SHARE})
    """):
        raise SourceError(
            f"{each['export']} had {each['had']:,} rows for its days, and has {each['has']:,}. What is stored stays. "
            f'Export it again, or if that was meant, set forget = ["{each["export"]}"] in [revenue] for one run.'
        )


def _doubts(reader: FileReader) -> list[str]:
    [found] = reader.query("""
        select count(*) as invoices, min(export) as export from (
            select min(export) as export
            from (select invoice_key, export, sum(amount) as amount from fresh where invoice_key < 0 group by all)
            group by invoice_key having count(distinct amount) > 1
        )
    """)
    if not found["invoices"]:
        return []
    return [
        f"{found['export']} and another export give different amounts for the same merchant and days "
        f"({found['invoices']:,} in all), and only the newer counts. If they are separate invoices, map invoice_id"
    ]
