"""What is stored of jobs and of the tables that they read."""

from billing_assets.warehouse.tables.schema import raw_table

RUNS = raw_table(
    "bigquery_jobs_runs_raw",
    "Finished query jobs, counted by hour, shape, owner and how they were charged. The SQL has no literals.",
    {
        "run_hour": "int64",
        "project_id": "string",
        "region": "string",
        "query_id": "string",
        "statement_type": "string",
        "user_email": "string",
        "dbt_node": "string",
        "owner_label": "string",
        "table_ids": "string",
        "charge": "string",
        "runs": "int64",
        "bytes_billed": "int64",
        "bytes_processed": "int64",
        "slot_ms": "int64",
        "query_text": "string",
    },
)

LAYOUTS = raw_table(
    "bigquery_jobs_layouts_raw",
    "How the tables that queries read are partitioned and clustered, as seen on each day.",
    {
        "table_id": "string",
        "column_types": "string",
        "partition_column": "string",
        "clustering_columns": "string",
        "requires_partition_filter": "bool",
        "partition_expiration_days": "int64",
        "partition_count": "int64",
        "total_bytes": "int64",
        "recent_bytes": "int64",
    },
)

RUN_COLUMNS = [name for name in RUNS.columns if name not in ("source", "load_id", "scope", "line_id")]
"""What the rollup gives."""

VENDOR = "bigquery"
