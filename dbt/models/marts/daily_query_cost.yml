# No data tests: this is built every hour, and on BigQuery each test is a paid query.
models:
  - name: daily_query_cost
    description: BigQuery queries by day, shape and owner, at list price. Empty without a bigquery_jobs source.
    config:
      tags: [queries]
      meta: {day: usage_date, cluster_by: [query_id, owner]}
    columns:
      - {name: usage_date, data_type: date, description: The UTC day on which the jobs were created.}
      - {name: query_id, data_type: string, description: A hash of the SQL without its literals and comments.}
      - {name: owner, data_type: string}
      - {name: owner_kind, data_type: string, description: "dbt, label, user or system."}
      - {name: project, data_type: string, description: "Where it ran; the first by name, if several."}
      - {name: statement_type, data_type: string}
      - {name: table_ids, data_type: string, description: "The tables that it read, separated by commas."}
      - {name: runs, data_type: int64, description: The sum of the five counts that follow.}
      - {name: billed_runs, data_type: int64}
      - {name: cached_runs, data_type: int64}
      - {name: failed_runs, data_type: int64}
      - {name: reserved_runs, data_type: int64, description: "Paid for in slots, so not in cost_usd."}
      - {name: unknown_runs, data_type: int64, description: "BigQuery hid their bytes, so not in cost_usd."}
      - {name: billed_runs_by_hour, data_type: string, description: "Pairs of hour:runs, which add up."}
      - {name: bytes_billed, data_type: int64}
      - {name: reserved_bytes, data_type: int64, description: Read by the reserved runs.}
      - {name: slot_ms, data_type: int64}
      - {name: cost_usd, data_type: numeric, description: Null when the only runs that cost money have no price.}
      - {name: summary, data_type: string, description: The start of query_text.}
      - {name: query_text, data_type: string, description: "With ? for each literal."}
