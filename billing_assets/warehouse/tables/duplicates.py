"""Cost that arrives through more than one source. Both tables stay empty unless two sources share a vendor."""

from billing_assets.warehouse.tables.schema import SOURCE, USAGE_DATE, VENDOR, Table

SOURCE_COMPARISONS = Table(
    "ops.source_comparisons",
    "What a source held for a project and day beside another source of the same vendor, each time either changed.",
    {
        "source": SOURCE,
        "other_source": ("string", "The source that it is held against."),
        "vendor": VENDOR,
        "usage_date": USAGE_DATE,
        "sequence": ("int64", "The commit of the source that was compared."),
        "other_sequence": ("int64", "The commit of the other source."),
        "account": ("string", "The billing account."),
        "project": ("string", "The vendor's unit below the account."),
        "currency": ("string", "What the vendor billed in."),
        "amount": ("numeric", "What the source holds, in that currency."),
        "shared_amount": ("numeric", "The part of that in charges which the other source has too."),
        "overlap": ("string", "How many of its charges the other has: all, some or none."),
        "verdict": ("string", "On the shared charges: same, repriced, different or unknown."),
    },
)

DUPLICATE_COSTS = Table(
    "ops.duplicate_costs",
    "The rows of a source and day that the facts leave out, or book to another source, because that one has them too.",
    {
        "source": SOURCE,
        "other_source": ("string", "The source that has the same cost."),
        "vendor": VENDOR,
        "usage_date": USAGE_DATE,
        "action": ("string", "drop_day, drop_project, drop_charges or book_to_other."),
        "account": ("string", "The billing account."),
        "project": ("string", "The vendor's unit below the account."),
        "currency": ("string", "What the vendor billed in."),
        "amount": ("numeric", "What is left out of the project, in that currency."),
    },
)

TABLES = (SOURCE_COMPARISONS, DUPLICATE_COSTS)
