"""An export's rows as lines of revenue: without tax, in whole units, each with its days and a key."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from billing_assets.connector.files.columns import folded
from billing_assets.connector.files.currencies import currency_code, sign_in_name
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.files.values import refusal, tidied_id
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.vendors.revenue.exports import Export, typed_rows
from billing_assets.vendors.revenue.options import COUNTED, SKIPPED, RevenueOptions
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.interface import Row

_LONGEST_PERIOD_DAYS = 3660
# Stripe's minor units. They differ from ISO 4217's for ISK and UGX, which it gives in hundredths.
_WHOLE = ["BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"]
_THOUSANDTHS = ["BHD", "JOD", "KWD", "OMR", "TND"]
_SIGN = r"coalesce(regexp_extract(written, '[$€£¥]'), '')"


@dataclass(frozen=True)
class Read:
    export: Export
    lines: str
    """What to select the stored columns from, and `counts`, which is false for a void invoice."""
    days: frozenset[date]
    """Those of its invoices."""
    keyed_by: Mapping[str, str]
    """The settings under which the same invoice would get another key."""

    @cached_property
    def dates(self) -> Window | None:
        """From its first invoice to its last."""
        return Window.spanning(self.days) if self.days else None

    @property
    def recency(self) -> str:
        """By its last invoice, since a copy of an old file is new. An invoice that is dated ahead makes it no newer."""
        saved = self.export.file.modified
        return f"{min(self.dates.last, saved.date()) if self.dates else date.min} {saved:%Y-%m-%dT%H:%M:%S.%f}"


def read_lines(reader: FileReader, context: FetchContext, export: Export, options: RevenueOptions) -> Read:
    rows = typed_rows(reader, context, export)
    # A list of payments says what was refunded of each, which for most is nothing.
    rows = f"(select * from ({rows}){' where amount != 0' if export.holds_refunds else ''})"
    kinds = reader.query(
        f"""
        select
            coalesce(status, '') as status, coalesce(currency, '') as currency, {_SIGN} as sign,
            coalesce(amount < 0, false) as is_negative, count(merchant_id) as merchants, min(file_row) as file_row
        from {rows} where amount is not null or "date" is not null or merchant_id is not null
        group by all order by file_row
        """,
        export.file,
    )
    if len(kinds) and not any(kind["merchants"] for kind in kinds):
        raise SourceError(f"{export.name}: no row has a value in {export.origin.columns.merchant_id}.")
    meanings = [
        f"({', '.join(DUCKDB.text(kind[key]) for key in ('status', 'currency', 'sign'))}, {kind['is_negative']}, "
        f"{_counts(kind, export, options)}, '{_currency(kind, export, options)}')"
        for kind in kinds
    ]
    lines = reader.keep(_lines_sql(rows, meanings or ["('', '', '', null, false, '')"], export, options), export.file)
    days = reader.query(f"select distinct invoice_date from {lines} where invoice_date is not null")
    keyed_by = export.origin.columns.model_dump(include={"invoice_id", "merchant_id", "date"})
    keyed_by["date_order"] = options.date_order or ""
    return Read(export, lines, frozenset(each["invoice_date"] for each in days), keyed_by)


def aliases_sql(merchants: Mapping[str, str]) -> str:
    pairs = ", ".join(f"({DUCKDB.text(name)}, {DUCKDB.text(merchant)})" for name, merchant in merchants.items())
    return f"(values {pairs or '(null::varchar, null::varchar)'}) as aliases (customer, merchant)"


def _place(kind: Row, export: Export) -> str:
    return f"{export.name}: data row {kind['file_row'] + 1}"


def _counts(kind: Row, export: Export, options: RevenueOptions) -> bool:
    word = folded(status := kind["status"])
    if word in (*options.count_statuses, *options.skip_statuses):
        return word not in options.skip_statuses
    # A payment that is only marked as refunded would count in full, unless its refund is read too.
    is_settled_refund = "refund" in word and (kind["is_negative"] or options.refunds is not None)
    if not word or word in COUNTED | SKIPPED or is_settled_refund:
        return word not in SKIPPED
    # Most words in this place are statuses. A name or an address, from a wrong mapping, has spaces or signs.
    shown = f'a status, "{status}",' if status.replace("_", "").isalpha() and len(status) < 20 else "a status"
    raise SourceError(
        f"{_place(kind, export)} has {shown} that is not known. Add it to count_statuses or skip_statuses in [revenue]."
    )


def _currency(kind: Row, export: Export, options: RevenueOptions) -> str:
    written, sign = kind["currency"], kind["sign"]
    try:
        written = written or sign or sign_in_name(export.origin.columns.amount)
        code = currency_code(written, options.currency, is_private=options.has_private_cells)
        if sign and currency_code(sign, code) != code:
            raise SourceError(f"is {code}, but the amount has the sign {sign}.")
    except SourceError as error:
        raise SourceError(f"{_place(kind, export)}: {export.origin.columns.currency} {error}") from None
    return code


def _lines_sql(rows: str, meanings: list[str], export: Export, options: RevenueOptions) -> str:
    columns = export.origin.columns

    def refuse(cause: str) -> str:
        return refusal("'data row '", "file_row + 1", DUCKDB.text(f" {cause}"))

    net = "(amount - sign(amount) * abs(coalesce(tax, 0)))" if columns.tax else "amount"
    net = f"-abs({net})" if export.holds_refunds else net
    if export.origin.minor_units:
        unit = f"case when code in {tuple(_WHOLE)} then 1 when code in {tuple(_THOUSANDTHS)} then 0.001 else 0.01 end"
        whole = refuse(f"has a fraction in {columns.amount}, so it is not in minor units. Remove minor_units.")
        net = f"cast({net} as decimal(30, 0)) * ({unit})"
        net = f"case when amount = trunc(amount) or not counts then {net} else {whole} end"
    # An invoice's refunds share its id, and are told apart by day. An export of refunds has ids of its own.
    by_id = "concat(invoice_id, case when net < 0 then concat('|', invoice_date) end)"
    by_id = "invoice_id" if export.holds_refunds else by_id
    by_days = "concat_ws('|', customer, invoice_date, first_day, end_day, code, net < 0)"
    return f"""
        with dated as (
            select
                file_row, counts, code, {tidied_id("invoice_id")} as invoice_id, {tidied_id("merchant_id")} as customer,
                cast("date" as date) as invoice_date,
                cast(coalesce(period_start, "date") as date) as first_day,
                -- A period includes its last day if it ends at 23:59, or is written as whole months: June 1 to June 30.
                case
                    when day(first_day) = 1 and period_end = last_day(period_end) then last_day(period_end) + 1
                    else greatest(cast(period_end + interval 1 minute as date), first_day + 1)
                end as end_day,
                case
                    when not counts then coalesce({net}, 0)
                    when amount is null then {refuse(f"has no {columns.amount}.")}
                    when "date" is null then {refuse(f"has no {columns.date}. If it is a total, remove it.")}
                    when regexp_matches(merchant_id, '\\S@\\S+\\.\\w')
                        then {refuse(f"has an e-mail address in {columns.merchant_id}. Map merchant_id to an id.")}
                    when period_end is not null and period_start is null
                        then {refuse(f"has {columns.period_end} and no {columns.period_start}.")}
                    when period_end < period_start then {refuse("has a period that ends before it starts.")}
                    when end_day - first_day > {_LONGEST_PERIOD_DAYS} then {refuse("has a period of over ten years.")}
                    else {net}
                end as net
            from {rows} as given
            inner join (values {", ".join(meanings)}) as meant (of_status, of_currency, sign, is_negative, counts, code)
                on coalesce(status, '') = of_status and coalesce(currency, '') = of_currency and {_SIGN} = sign
                and coalesce(amount < 0, false) = is_negative
            where amount is not null or "date" is not null or merchant_id is not null
        )
        select
            first_day as usage_date,
            cast(
                md5_number_lower(concat(
                    '{export.setting}|', case when invoice_id is null then {by_days} else {by_id} end
                )) >> 1 as bigint
            ) * if(invoice_id is null, -1, 1) as invoice_key,
            coalesce(aliases.merchant, dated.customer) as merchant_id, invoice_date, end_day as period_end,
            cast(net as decimal(38, 9)) as amount, code as currency, {DUCKDB.text(export.label)} as export, counts
        from dated left join {aliases_sql(options.merchants)} using (customer)
    """
