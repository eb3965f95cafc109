"""Exports that run side by side, as for two regions. The others' invoices say nothing of one that has stopped."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date

import pyarrow as pa

from billing_assets.connector.delivery import Gap
from billing_assets.connector.files.reader import FileReader
from billing_assets.core.days import DAY, Window
from billing_assets.vendors.revenue.coverage import LONGEST_LULL_DAYS
from billing_assets.vendors.revenue.exports import Export
from billing_assets.vendors.revenue.memory import Seen, last_saved
from billing_assets.warehouse.dialect import day_literal

_FEW, _MANY = 3, 10
"""Fewer merchants than the first may simply have left. As many as the second do not all leave at once."""
_MONTH_DAYS = 31


def stopped_streams(reader: FileReader, seen: Seen, closed: Collection[str], known: Collection[date]) -> list[Gap]:
    """For each, those of the days otherwise `known` that it lacks."""
    streams = {label: _stream(label) for label, each in seen.items() if each["saved"]}
    if not known or len(set(streams.values())) < 2:
        return []
    reader.connection.register("streams", pa.table([list(streams), list(streams.values())], ["export", "stream"]))
    days, ended = Window.spanning(known), set(map(_stream, closed))
    return [
        Gap(
            kind="stopped",
            id=each["export"],
            cause=f"{each['export']} has no invoice after {each['last_day']}, while other exports go on. "
            f'Update it or, if it has ended, add "{each["export"]}" to closed_exports in [revenue]',
            vendor="revenue",
            days=Window(each["until"], days.end),
        )
        for each in reader.query(_stopped_sql(last_saved(seen)))
        # One that has none of these days is history, and one that is gone was tidied away.
        if days.start < each["until"] < days.end and seen[each["export"]]["stamp"] and each["stream"] not in ended
    ]


def old_refunds(exports: Sequence[Export], seen: Seen, closed: Collection[str]) -> Iterator[str]:
    """Refunds have no rhythm, so an old file may be whole, and holds no day back."""
    newest = max((each.file for each in exports if each.holds_refunds), key=lambda file: file.modified, default=None)
    if newest and newest.name not in closed and newest.modified.date() + _MONTH_DAYS * DAY < last_saved(seen):
        yield (
            f"{newest.name} was last saved on {newest.modified.date()}, long before the invoices. "
            "Refunds since then are not taken off, so revenue may be too high"
        )


def _stream(name: str) -> str:
    """Files whose names differ only in a date are one export."""
    return re.sub(r"20\d\d[\d\W_TQ]*", "", name)


def _stopped_sql(saved_on: date) -> str:
    """Of each merchant: `until` when its invoices reach, and when the next is `due`, by their periods or rhythm."""
    saved = day_literal(saved_on)
    return f"""
        with invoices as (from lines inner join streams using (export) where amount > 0),
        spans as (
            select
                stream, min(invoice_date) as first_day, max(invoice_date) as last_day,
                arg_max(export, (invoice_date, export)) as export
            from invoices where invoice_date <= {saved} group by all
        ),
        billed as (
            select
                stream, merchant_id, max(invoice_date) as latest, count(distinct invoice_date) as dates,
                cast((latest - min(invoice_date)) / nullif(dates - 1, 0) as integer) as gap,
                max(period_end) filter (period_end > usage_date + 1) as period_until,
                max(invoice_date + age(period_end, usage_date)) filter (period_end > usage_date + 1) as period_due
            from invoices where merchant_id is not null group by stream, merchant_id
        ),
        merchants as (
            select
                stream,
                case
                    when period_until is not null or dates < 3 then period_until
                    when gap between 28 and {_MONTH_DAYS} then cast(latest + interval 1 month as date)
                    else latest + gap
                end as until,
                greatest(until, cast(period_due as date)) as renewal,
                renewal + if(period_until is null, {LONGEST_LULL_DAYS}, 0) as due,
                latest < max(latest) over (partition by merchant_id) as has_moved,
                -- One invoice shows no subscription, unless earlier ones may lie before the exports begin.
                sum(dates) over (partition by merchant_id) > 1
                or latest < earliest + {_MONTH_DAYS} as renews,
                due < {saved} and not has_moved and renews as is_overdue
            from billed, (select min(first_day) as earliest from spans)
        ),
        newcomers as (
            select stream, first_day, count(*) as merchants
            from (select arg_min(stream, (invoice_date, stream)) as stream from invoices group by merchant_id)
            inner join spans using (stream) group by all
        ),
        silent as (
            select
                stream, export, first_day, last_day,
                greatest(first_day, last_day - {_MONTH_DAYS}) as last_month,
                min(until) filter (is_overdue) as until, count_if(is_overdue) as overdue
            from merchants inner join spans using (stream) where renewal > last_day and renews
            group by stream, export, first_day, last_day
            having
                overdue >= {_FEW} and overdue > count_if(has_moved)
                and (2 * overdue > count(*) or overdue >= {_MANY})
        )
        select stream, export, last_day, until from silent as own
        where
            exists (
                from spans as other
                where other.stream != own.stream and other.first_day <= last_month and other.last_day >= own.first_day
            )
            -- A billing system that takes over may give the same merchants other ids.
            and not exists (
                from newcomers as other
                where other.first_day between last_month + 1 and until + {_MONTH_DAYS} and 2 * other.merchants > overdue
            )
        order by all
    """
