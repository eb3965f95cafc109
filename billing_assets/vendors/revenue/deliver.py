"""Reading the exports that changed, and delivering all revenue as a slice for each day on which periods start."""

import hashlib
from collections.abc import Mapping
from datetime import date

import pyarrow as pa

from billing_assets.config.settings import Settings
from billing_assets.connector.delivery import Batch, Delivery, Slice, to_json
from billing_assets.connector.files.memory import days_from
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import DAY, Window, months_after, runs_of
from billing_assets.core.errors import SourceError
from billing_assets.vendors.revenue.corrections import corrections_now
from billing_assets.vendors.revenue.coverage import known_days
from billing_assets.vendors.revenue.exports import REFUNDS, find_exports
from billing_assets.vendors.revenue.lines import aliases_sql, read_lines
from billing_assets.vendors.revenue.memory import Seen, forgotten_exports, last_saved, remembered
from billing_assets.vendors.revenue.merging import merge
from billing_assets.vendors.revenue.options import RevenueOptions
from billing_assets.vendors.revenue.streams import old_refunds, stopped_streams
from billing_assets.vendors.revenue.tables import LINE, REVENUE_LINES
from billing_assets.warehouse.arrow import arrow_schema
from billing_assets.warehouse.dialect import DUCKDB, day_literal
from billing_assets.warehouse.duckdb.hashing import hash_of_columns
from billing_assets.warehouse.interface import Select
from billing_assets.warehouse.stored_format import current_rows_sql

_EVER = Window(date(1990, 1, 1), date(2200, 1, 1))


def deliver(source: Source, options: RevenueOptions, context: FetchContext) -> Delivery:
    settings = context.settings
    before: Seen = context.memo.get("exports", {})
    exports = find_exports(options, context, may_be_gone=bool(before))
    shaping = [options.model_dump(), settings.start_date, [rate.model_dump() for rate in settings.currency_rates]]
    reading = hashlib.sha256(to_json(shaping).encode()).hexdigest()[:16]
    is_routine = context.is_ordinary and context.memo.get("reading") == reading
    changed = [each for each in exports if not is_routine or before.get(each.label, {}).get("stamp") != each.file.stamp]
    gone = {name for name, seen in before.items() if seen["stamp"]} - {each.label for each in exports}
    if is_routine and not changed and not gone:
        return Delivery(notes=context.memo.get("stale", ()))

    with FileReader(context, options) as reader:
        reads = [read_lines(reader, context, each, options) for each in changed]
        # The others that hold those days say which version is the newest, and take over from one that is gone.
        touched = {day for each in reads for day in each.dates or ()}.union(
            *(days_from(before[n]["dates"]) for n in gone)
        )
        others = [e for e in exports if e not in changed and touched & days_from(before[e.label]["dates"])]
        reads += [read_lines(reader, context, each, options) for each in others]
        stored = _stored_lines(reader, source.name, context, options.merchants)
        forgotten = forgotten_exports(before, options)
        notes = merge(reader, stored, reads, before, context.memo.get("corrections", ()), forgotten)
        _check_rates(reader, settings)
        seen = remembered(reader, before, reads, gone, forgotten, context.today)
        names = {name for label in (*before, *seen) for name in (label, label.removesuffix(REFUNDS))}
        notes += [
            f"{key} names {name}, which is no export that is stored"
            for key, listed in (("forget", options.forget), ("closed_exports", options.closed_exports))
            for name in listed
            if name not in names
        ]
        lifetime = source.lifetime(settings.start_date, context.today)
        known = {day for run in _known(reader, seen, context.today) for day in run & lifetime}
        gaps = stopped_streams(reader, seen, options.closed_exports, known)
        lacking = {day for gap in gaps for day in gap.days}
        earlier = {part.usage_date: part.content_hash for part in context.history[REVENUE_LINES.name]}
        batch = _batch(reader, stored, known, lacking, earlier)
        memo = {"reading": reading, "exports": seen, "corrections": corrections_now(reader)}
        stale = [*(gap.cause for gap in gaps), *old_refunds(exports, seen, options.closed_exports)]
        memo |= {"stale": stale, "gaps": [f"{gap.days}: {gap.cause}" for gap in gaps]}
        is_as_before = memo["gaps"] == context.memo.get("gaps", [])
        return Delivery([batch], memo, [*notes, *stale, *reader.notes], None if is_as_before else gaps)


def probe(options: RevenueOptions, context: FetchContext) -> str:
    exports = find_exports(options, context, may_be_gone=False)
    newest = max((each for each in exports if not each.holds_refunds), key=lambda each: each.file.modified)
    with FileReader(context, options) as reader:
        read = read_lines(reader, context, newest, options)
        reader.query(f"create temp view lines as select * from {read.lines} where counts")
        _check_rates(reader, context.settings)
        [found] = reader.query("select count(*) as lines, count(distinct merchant_id) as merchants from lines")
    return f"{newest.name} has {found['lines']:,} rows for {found['merchants']:,} merchants, {read.dates or 'undated'}"


def _stored_lines(reader: FileReader, source: str, context: FetchContext, merchants: Mapping[str, str]) -> str:
    """All of them, since an export may restate an invoice of any age."""
    schema = pa.schema(arrow_schema(REVENUE_LINES).field(name) for name in LINE.split(", "))
    with context.warehouse() as warehouse:
        batches = warehouse.batches(current_rows_sql(warehouse, REVENUE_LINES, source, _EVER, LINE))
        reader.connection.register("loaded", pa.Table.from_batches((each.cast(schema) for each in batches), schema))
    # Their files may be gone. A name that an alias also gives may be the result of one, and must not be mapped twice.
    given = set(merchants.values())
    aliases = aliases_sql({name: merchant for name, merchant in merchants.items() if name not in given})
    reader.query(
        "create temp table stored as select loaded.* replace (coalesce(merchant, merchant_id) as merchant_id) "
        f"from loaded left join {aliases} on merchant_id = customer"
    )
    return "stored"


def _check_rates(reader: FileReader, settings: Settings) -> None:
    for each in reader.query(
        "select currency, min(invoice_date) as day, arg_min(export, invoice_date) as export from lines "
        f"where period_end > {day_literal(settings.start_date)} and currency != 'USD' group by all order by all"
    ):
        if not settings.units_per_usd(each["currency"], each["day"]):
            raise SourceError(
                f"{each['export']} has revenue in {each['currency']}, which has no rate. Add [[currency_rates]] with "
                f'currency = "{each["currency"]}", per_usd and from = {each["day"]} or earlier to {settings.file.name}.'
            )


def _known(reader: FileReader, seen: Seen, today: date) -> list[Window]:
    invoices = [each for each in seen.values() if each["saved"]]
    dates = reader.query(f"""
        select invoice_date, min(usage_date) as first_day from lines
        where amount >= 0 and invoice_date <= {day_literal(today)} group by all order by all
    """)
    if not dates or not invoices:
        return []
    last, saved_on = dates[-1]["invoice_date"], last_saved(seen)
    [renewal] = reader.query(
        "select min(period_end) as day from lines "
        f"where amount > 0 and period_end > greatest(usage_date + 1, {day_literal(last)})"
    )
    spans = [(run, date.fromisoformat(each["saved"])) for each in invoices for run in runs_of(days_from(each["dates"]))]
    return known_days(
        [each["invoice_date"] for each in dates],
        [run & Window.inclusive(date.min, last) for run, _ in spans],
        Window(dates[0]["first_day"], renewal["day"] or last),
        min(saved_on, _first_day_to_invoice(reader, last, saved_on)),
        [Window(run.end, saved) for run, saved in spans],
    )


def _first_day_to_invoice(reader: FileReader, last: date, saved_on: date) -> date:
    """Where most merchants are invoiced afterwards, an invoice says nothing of the days around its own date.

    A day then waits until nine in ten are invoiced for it, of those whose next invoice is not overdue.
    """
    [found] = reader.query(f"""
        select
            2 * count(until) > count(*) as is_usual,
            coalesce(quantile_disc(until, 0.1) filter (next_due >= {day_literal(saved_on)}), max(until)) as day
        from (
            select
                max(period_end) filter (period_end - invoice_date < invoice_date - usage_date) as until,
                max(invoice_date + age(period_end, usage_date)) as next_due
            from lines
            where
                amount > 0 and period_end > usage_date + 1
                and invoice_date > {day_literal(months_after(last, -1))} and invoice_date <= {day_literal(last)}
            group by merchant_id
        )
    """)
    day: date = found["day"] if found["is_usual"] else date.max
    return day


def _batch(reader: FileReader, stored: str, known: set[date], lacking: set[date], earlier: Mapping[date, str]) -> Batch:
    """A line counts wherever it is stored. A margin may be given for the days that are `known` and not `lacking`."""
    digest = hash_of_columns(REVENUE_LINES, LINE.split(", "))
    days = {
        each["usage_date"]: each
        for each in reader.query(
            f"select usage_date, count(*) as lines, sum({digest}) as digest, max(period_end) as period_end "
            "from lines group by all"
        )
    }
    emptied = {each["usage_date"] for each in reader.query(f"select distinct usage_date from {stored}")}
    slices, whole = [], known - lacking
    for day in sorted({*days, *known, *earlier, *emptied}):
        found = days.get(day, {"lines": 0, "digest": 0})
        # The month so far goes on showing an invoice until the month in which its period ends is over.
        reach = Window.month_of(found["period_end"] - DAY).end if found["lines"] else None
        slices.append(
            Slice(
                day, "revenue", f"{found['digest']:x}", found["lines"], True, "", (), day in whole, prepaid_until=reach
            )
        )
    new = [day_literal(part.usage_date) for part in slices if part.content_hash != earlier.get(part.usage_date)]
    kept = reader.keep(f"from lines where usage_date in ({', '.join(['null', *new])})")
    rows = f"select *, '' as scope, file_row_number as line_id from {kept}"
    return Batch(REVENUE_LINES, slices, Select(rows, DUCKDB))
