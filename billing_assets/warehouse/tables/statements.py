"""Closed months. Nothing here can be built again, so rows are only ever added."""

from billing_assets.warehouse.tables.schema import SOURCE, VENDOR, Table

STATEMENT_ENTRIES = Table(
    "ops.statement_entries",
    "Each close of a month, and each later comparison of it with the marts. A row commits its lines.",
    {
        "month": ("string", "The month, as YYYY-MM."),
        "sequence": ("int64", "Rises with each entry of the month."),
        "entry_id": ("string", "Names its rows in `ops.statement_lines`."),
        "kind": ("string", "close or comparison. The month's statement is its latest close."),
        "recorded_at": ("timestamp", "When it was closed or compared."),
        "basis": ("string", "JSON: fingerprints of the loads and settings, which tell the next change's cause."),
        "tie_out": ("string", "JSON, for a close: its dimensions, invoices, tolerance, and what was overridden."),
        "is_alerted": ("bool", "Whether an alert told of the changes up to this one."),
    },
)

STATEMENT_LINES = Table(
    "ops.statement_lines",
    "The frozen lines of a close, or the differences that a comparison found. Only those of an entry count.",
    {
        "month": ("string", "The closed month, as YYYY-MM."),
        "entry_id": ("string", "Its row in `ops.statement_entries`."),
        "cause": ("string", "vendor, rule, rate, fee, settings or mixed. Null on a frozen line."),
        "detail": ("string", "Which rule, rate or setting it was."),
        "source": SOURCE,
        "vendor": VENDOR,
        "service": ("string", "The service, after rules."),
        "currency": ("string", "What the vendor billed in."),
        "usage_month": ("string", "The month of the days of usage."),
        "invoice_month": ("string", "The vendor's invoice month, else `usage_month`. The statement is `month`'s."),
        "targets": ("string", "A JSON object: env, app and each of the user's dimensions at the close."),
        "cost_usd": ("numeric", "Net of credits, with tax and estimates."),
        "estimated_cost_usd": ("numeric", "The part of `cost_usd` that is an estimate."),
        "credits_usd": ("numeric", "All credits and discounts, as a negative amount."),
        "promotional_credit_usd": ("numeric", "Grants that run out, as a negative amount."),
        "tax_usd": ("numeric", "The part of `cost_usd` that is tax."),
        "amortized_cost_usd": ("numeric", "With each prepayment spread over the days that it buys."),
        "underlying_cost_usd": ("numeric", "Amortized, before promotional credits."),
        "estimated_underlying_usd": ("numeric", "The part of `underlying_cost_usd` that is an estimate."),
    },
    cluster_by=("month",),
)

TABLES = (STATEMENT_ENTRIES, STATEMENT_LINES)
