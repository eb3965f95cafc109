"""The bills of every sheet. No mart says which bill is the latest, or when it comes again."""

from billing_assets.warehouse.tables.schema import SOURCE, VENDOR, Table

BILLS = Table(
    "ops.bills",
    "Each bill that a sheet held when it was last read, and how it recurs.",
    {
        "source": SOURCE,
        "vendor": VENDOR,
        "service": ("string", "What the bill is for."),
        "billed_on": ("date", "The bill's date."),
        "first_day": ("date", "The first day that it is spread over."),
        "last_day": ("date", "The last such day."),
        "amount": ("numeric", "In `currency`."),
        "currency": ("string", "What the vendor billed in."),
        "every_months": ("int64", "How often it comes. 0 for a bill that is not expected again."),
        "closed_on": ("date", "When a later bill took its place, or it ended. Null while the next one is expected."),
    },
)

TABLES = (BILLS,)
