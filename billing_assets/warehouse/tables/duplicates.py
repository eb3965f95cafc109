"""Cost that arrives through more than one source. Both tables stay empty unless two sources share a vendor."""

from billing_assets.warehouse.tables.schema import Table

SOURCE_COMPARISONS = Table(
    "ops.source_comparisons",
    "What a source held for a project and day beside another source of the same vendor, each time either changed.",
    {
        "source": "string",
        "other_source": "string",
        "vendor": "string",
        "usage_date": "date",
        "sequence": "int64",
        "other_sequence": "int64",
        "account": "string",
        "project": "string",
        "currency": "string",
        "amount": "numeric",
        "shared_amount": "numeric",
        "overlap": "string",
        "verdict": "string",
    },
)

DUPLICATE_COSTS = Table(
    "ops.duplicate_costs",
    "The rows of a source and day that the facts leave out, or book to another source, because that one has them too.",
    {
        "source": "string",
        "other_source": "string",
        "vendor": "string",
        "usage_date": "date",
        "action": "string",
        "account": "string",
        "project": "string",
        "currency": "string",
        "amount": "numeric",
    },
)

TABLES = (SOURCE_COMPARISONS, DUPLICATE_COSTS)
