"""Invoices that a newer export voided or changed. The older export must not undo that once the newer has moved on."""

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from billing_assets.connector.files.reader import FileReader
from billing_assets.warehouse.duckdb.hashing import hash_of

Corrections = Sequence[Sequence[str]]
"""Of each: the invoice's key, the export that corrected it, and how recent that was."""

_FIELDS = ["invoice_key", "export", "recency"]
_VERSION = hash_of(["merchant_id", "currency"], ["counts", "usage_date", "invoice_date", "period_end", "amount"])


def find_overruled(reader: FileReader, corrections: Corrections, forgotten: Collection[str]) -> None:
    """Makes the tables `corrections`, and `overruled`: the invoices that were read only in an outdated version."""
    kept = [each for each in corrections if each[1] not in forgotten]
    columns = [pa.array([each[n] for each in kept], pa.string()) for n in range(len(_FIELDS))]
    reader.connection.register("corrected", pa.table(columns, _FIELDS))
    reader.query(f"""
        create temp table corrections as select * replace (cast(invoice_key as bigint) as invoice_key) from corrected;
        create temp table versions as
        select
            invoice_key, export, recency, age,
            sum({_VERSION})::varchar as version
        from fresh group by all;
        create temp view newest as from versions semi join holders using (invoice_key, age);
        create temp table overruled as
        select invoice_key from newest inner join corrections using (invoice_key)
        where newest.recency < corrections.recency and newest.export != corrections.export
            -- An export of old days that was saved since has the last word.
            and split_part(newest.recency, ' ', 2) <= split_part(corrections.recency, ' ', 2);
        insert into corrections
        select distinct invoice_key, newest.export, newest.recency
        from newest inner join versions as older using (invoice_key) where older.version != newest.version
    """)


def note_voided(reader: FileReader, voided: Mapping[int, int]) -> None:
    """`voided` gives, by an invoice's key, the row of `candidates` that voids it under another key."""
    pairs = ", ".join(map(str, voided.items()))
    reader.query(f"""
        insert into corrections
        select old_key, read_from, candidates.recency
        from (values {pairs or "(0, -1)"}) as voided (old_key, line)
        inner join candidates on candidates.rowid = line semi join newest on newest.invoice_key = old_key
    """)


def corrections_now(reader: FileReader) -> Corrections:
    found = reader.query(
        "from corrections qualify row_number() over (partition by invoice_key order by recency desc, rowid) = 1 "
        "order by all"
    )
    return [[str(each[field]) for field in _FIELDS] for each in found]
