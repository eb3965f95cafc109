"""What was loaded. With the raw tables, this is the data that cannot be fetched again."""

from billing_assets.warehouse.tables.schema import Table

LOAD_LEDGER = Table(
    "ops.load_ledger",
    "The commit log of the raw tables: the newest row for a source, table, day and scope names its load.",
    {
        "source": "string",
        "raw_table": "string",
        "usage_date": "date",
        "scope": "string",
        "vendor": "string",
        "sequence": "int64",
        "load_id": "string",
        "content_hash": "string",
        "row_count": "int64",
        "is_final": "bool",
        "proves_day": "bool",
        "loaded_at": "timestamp",
    },
    cluster_by=("usage_date", "source"),
)

STATED_TOTALS = Table(
    "ops.stated_totals",
    "What each load added up to as the vendor sent it, by currency.",
    {
        "source": "string",
        "raw_table": "string",
        "usage_date": "date",
        "scope": "string",
        "load_id": "string",
        "currency": "string",
        "amount": "numeric",
        "cost_usd": "numeric",
        "uses_settings_rate": "bool",
    },
    cluster_by=("usage_date", "source"),
)

SOURCE_MEMOS = Table(
    "ops.source_memos",
    "What a source remembers between runs, such as the files it has read, as JSON.",
    {"source": "string", "sequence": "int64", "memo": "string", "saved_at": "timestamp"},
    cluster_by=("source", "sequence"),
)

SOURCE_GAPS = Table(
    "ops.source_gaps",
    "Held deliveries and stopped exports. A source's highest sequence is current; a row with no kind means none.",
    {
        "source": "string",
        "sequence": "int64",
        "kind": "string",
        "id": "string",
        "cause": "string",
        "vendor": "string",
        "first_day": "date",
        "last_day": "date",
    },
)

VENDOR_FIGURES = Table(
    "ops.vendor_figures",
    "A vendor's own total for a month or cycle, each time it was fetched.",
    {
        "source": "string",
        "vendor": "string",
        "period_start": "date",
        "period_end": "date",
        "measure": "string",
        "amount": "numeric",
        "origin": "string",
        "fetched_at": "timestamp",
    },
)

TABLES = (LOAD_LEDGER, STATED_TOTALS, SOURCE_MEMOS, SOURCE_GAPS, VENDOR_FIGURES)
