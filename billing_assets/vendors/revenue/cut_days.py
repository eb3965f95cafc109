"""Without ids, a merchant's invoices of a day are one. An export that begins at midday has only some of them."""

from billing_assets.connector.files.reader import FileReader
from billing_assets.vendors.revenue.tables import LINE


def drop_cut_days(reader: FileReader, stored: str) -> None:
    """Takes those out of `fresh`, where an export that began earlier has them and more."""
    reader.query(f"""
        delete from fresh where (invoice_key, export) in (
            with both_kinds as (
                select {LINE}, counts, true as is_read from fresh
                union all
                select {LINE}, true as counts, false as is_read from {stored}
            ),
            starts as (select export, is_read, min(invoice_date) as first_day from both_kinds group by all),
            invoices as (
                select
                    invoice_key, export, is_read, first_day, invoice_date,
                    list(amount) as amounts, bool_and(counts) as counts
                from both_kinds inner join starts using (export, is_read) where invoice_key < 0 group by all
            )
            select invoice_key, cut.export
            from invoices as cut inner join invoices as whole using (invoice_key)
            where
                cut.is_read and cut.counts and cut.invoice_date = cut.first_day and whole.first_day < cut.first_day
                and len(whole.amounts) > len(cut.amounts) and list_has_all(whole.amounts, cut.amounts)
        )
    """)
