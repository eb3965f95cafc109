"""What the pipeline did."""

from billing_assets.warehouse.tables.schema import Table

FORMAT_VERSION = Table("ops.format_version", "The layout of the stored data.", {"version": "int64"})

PIPELINE_RUNS = Table(
    "ops.pipeline_runs",
    "A row at the start and at the end of each ingest, build and check.",
    {
        "run_id": "string",
        "stage": "string",
        "source": "string",
        "status": "string",
        "first_day": "date",
        "last_day": "date",
        "error": "string",
        "recorded_at": "timestamp",
    },
    cluster_by=("recorded_at",),
)

BUILT_DAYS = Table(
    "ops.built_days",
    "The fingerprints that each day was last built and checked with.",
    {
        "track": "string",
        "usage_date": "date",
        "sequence": "int64",
        "own_inputs": "string",
        "all_inputs": "string",
        "built_at": "timestamp",
    },
)

DAILY_TOTALS = Table(
    "ops.daily_totals",
    "Each source's total for a day, each time a build changed it.",
    {
        "source": "string",
        "vendor": "string",
        "usage_date": "date",
        "sequence": "int64",
        "previous_usd": "numeric",
        "cost_usd": "numeric",
        "is_final": "bool",
        "is_restatement": "bool",
        "recorded_at": "timestamp",
    },
    cluster_by=("usage_date",),
)

DATA_FRESHNESS = Table(
    "ops.data_freshness",
    "How current each source was, at each check.",
    {
        "source": "string",
        "vendor": "string",
        "latest_usage_date": "date",
        "expected_usage_date": "date",
        "missing_days": "int64",
        "status": "string",
        "checked_at": "timestamp",
    },
    cluster_by=("checked_at",),
)

CHECK_FAILURES = Table(
    "ops.check_failures",
    "Each time that some days began or ceased to fail a check.",
    {
        "check_name": "string",
        "first_day": "date",
        "last_day": "date",
        "is_failing": "bool",
        "sequence": "int64",
        "checked_at": "timestamp",
    },
)

TABLES = (FORMAT_VERSION, PIPELINE_RUNS, BUILT_DAYS, DAILY_TOTALS, DATA_FRESHNESS, CHECK_FAILURES)
