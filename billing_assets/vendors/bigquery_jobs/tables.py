"""What is stored of jobs and of the tables that they read."""

from billing_assets.warehouse.tables.schema import raw_table

RUNS = raw_table(
    "bigquery_jobs_runs_raw",
    "Finished query jobs, counted by hour, shape, owner and how they were charged. The SQL has no literals.",
    {
        "run_hour": ("int64", "The UTC hour in which the jobs were created, from 0 to 23."),
        "project_id": ("string", "The project that ran them."),
        "region": ("string", "Where they ran."),
        "query_id": ("string", "Names the query's shape: its SQL without literals."),
        "statement_type": ("string", "As BigQuery gives it, such as SELECT or MERGE."),
        "user_email": ("string", "The person or service account that ran them."),
        "dbt_node": ("string", "The dbt model or test, from a comment or label."),
        "owner_label": ("string", "The first of `owner_labels` that they carry, as key=value."),
        "table_ids": ("string", "The tables that they read, with commas between."),
        "charge": ("string", "on_demand, reserved, cached, failed or unknown."),
        "runs": ("int64", "How many jobs."),
        "bytes_billed": ("int64", "Summed over the jobs."),
        "bytes_processed": ("int64", "Summed over the jobs."),
        "slot_ms": ("int64", "Slot milliseconds, summed over the jobs."),
        "query_text": ("string", "The shape's SQL, only in its first hour of each day."),
    },
)

LAYOUTS = raw_table(
    "bigquery_jobs_layouts_raw",
    "How the tables that queries read are partitioned and clustered, as seen on each day.",
    {
        "table_id": ("string", "As project.dataset.table."),
        "column_types": ("string", "Each column's type, as a JSON object."),
        "partition_column": ("string", "Null if the table has no partitions."),
        "clustering_columns": ("string", "In order, with commas between."),
        "requires_partition_filter": ("bool", "Whether BigQuery refuses a query without one."),
        "partition_expiration_days": ("int64", "Null if partitions never expire."),
        "partition_count": ("int64", "How many partitions it has."),
        "total_bytes": ("int64", "Its logical size."),
        "recent_bytes": ("int64", "The size of its latest 30 days of partitions."),
    },
)

RUN_COLUMNS = [name for name in RUNS.columns if name not in ("source", "load_id", "scope", "line_id")]
"""What the rollup gives."""

VENDOR = "bigquery"
