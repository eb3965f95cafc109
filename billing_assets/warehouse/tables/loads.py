"""What was loaded. With the raw tables, this is the data that cannot be fetched again."""

from billing_assets.warehouse.tables.schema import SCOPE, SOURCE, USAGE_DATE, VENDOR, Table

LOAD_LEDGER = Table(
    "ops.load_ledger",
    "The commit log of the raw tables: the newest row for a source, table, day and scope names its load.",
    {
        "source": SOURCE,
        "raw_table": ("string", "The table in `billing_raw`."),
        "usage_date": USAGE_DATE,
        "scope": SCOPE,
        "vendor": VENDOR,
        "sequence": ("int64", "Rises with each commit of the source. The highest is current."),
        "load_id": ("string", "Names the rows of the load in the raw table."),
        "content_hash": ("string", "Tells whether a later delivery has the same rows."),
        "row_count": ("int64", "How many rows the load has. 0 means $0."),
        "is_final": ("bool", "False while the vendor may still add the day's ordinary usage."),
        "proves_day": ("bool", "Whether the load makes its day known. A fee dated ahead does not."),
        "loaded_at": ("timestamp", "When the load was committed."),
        "prepaid_until": ("date", "If the load holds prepayments, the day after the last that they buy."),
    },
    cluster_by=("usage_date", "source"),
)

STATED_TOTALS = Table(
    "ops.stated_totals",
    "What each load added up to as the vendor sent it, by currency.",
    {
        "source": SOURCE,
        "raw_table": ("string", "The table in `billing_raw`."),
        "usage_date": USAGE_DATE,
        "scope": SCOPE,
        "load_id": ("string", "Names the rows of the load in the raw table."),
        "currency": ("string", "What the vendor billed in."),
        "amount": ("numeric", "The net total in that currency."),
        "cost_usd": ("numeric", "The net total in dollars."),
        "uses_settings_rate": ("bool", "Whether the dollars rest on `[[currency_rates]]`."),
    },
    cluster_by=("usage_date", "source"),
)

SOURCE_MEMOS = Table(
    "ops.source_memos",
    "What a source remembers between runs, such as the files it has read, as JSON.",
    {
        "source": SOURCE,
        "sequence": ("int64", "Rises with each memo of the source. The highest is current."),
        "memo": ("string", "JSON, in the source's own format."),
        "saved_at": ("timestamp", "When it was saved."),
    },
    cluster_by=("source", "sequence"),
)

SOURCE_GAPS = Table(
    "ops.source_gaps",
    "Held deliveries, stopped and closed exports. A source's highest sequence is current; no kind means none.",
    {
        "source": SOURCE,
        "sequence": ("int64", "Rises each time that the source's gaps change."),
        "kind": ("string", "held, stopped or closed."),
        "id": ("string", "Names the gap, so that it is alerted once."),
        "cause": ("string", "What happened, and what settles it."),
        "vendor": VENDOR,
        "first_day": ("date", "The first day that it leaves incomplete, or that lacks a closed export."),
        "last_day": ("date", "The last such day."),
    },
)

VENDOR_FIGURES = Table(
    "ops.vendor_figures",
    "A vendor's own total for a month or cycle, each time it was fetched.",
    {
        "source": SOURCE,
        "vendor": VENDOR,
        "period_start": ("date", "The first day of the month or cycle."),
        "period_end": ("date", "The day after its last."),
        "measure": ("string", "total_usd, usage_usd or quantity."),
        "amount": ("numeric", "The vendor's figure."),
        "origin": ("string", "Where the vendor gives it."),
        "fetched_at": ("timestamp", "When it was fetched."),
    },
)

TABLES = (LOAD_LEDGER, STATED_TOTALS, SOURCE_MEMOS, SOURCE_GAPS, VENDOR_FIGURES)
