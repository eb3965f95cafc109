"""What is kept of revenue: ids, days and amounts."""

from billing_assets.warehouse.tables.schema import raw_table

REVENUE_LINES = raw_table(
    "revenue_lines_raw",
    "Invoices and refunds, each on the first day of its service period.",
    {
        "invoice_key": (
            "int64",
            "Tells the same invoice in two exports: a hash of its id or, if negative, of its merchant and days.",
        ),
        "merchant_id": ("string", "The customer who was invoiced."),
        "invoice_date": ("date", "The day of the invoice or refund, whose exchange rate applies."),
        "period_end": ("date", "The day after the last of its service period."),
        "amount": ("numeric", "Without tax, in whole units of its currency. Negative for a refund."),
        "currency": ("string", "What it was invoiced in."),
        "export": ("string", "The file or table that holds it."),
    },
)

LINE = "usage_date, invoice_key, merchant_id, invoice_date, period_end, amount, currency, export"
