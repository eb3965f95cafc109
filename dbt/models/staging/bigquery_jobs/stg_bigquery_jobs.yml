models:
  - name: stg_bigquery_jobs
    description: Finished query jobs, counted by hour, shape, owner and kind of charge.
    config:
      tags: [queries]
    columns:
      - {name: source, data_type: string}
      - {name: usage_date, data_type: date}
      - {name: run_hour, data_type: int64}
      - {name: project, data_type: string}
      - {name: query_id, data_type: string}
      - {name: statement_type, data_type: string}
      - {name: owner, data_type: string}
      - {name: owner_kind, data_type: string}
      - {name: user_email, data_type: string}
      - {name: table_ids, data_type: string}
      - {name: charge, data_type: string, description: "on_demand, cached, failed, reserved or unknown."}
      - {name: runs, data_type: int64}
      - {name: bytes_billed, data_type: int64}
      - {name: reserved_bytes, data_type: int64}
      - {name: slot_ms, data_type: int64}
      - {name: usd_per_tib, data_type: "{{ 'numeric' if target.type == 'bigquery' else 'decimal(38, 9)' }}"}
      - {name: query_text, data_type: string, description: Only in a shape's first hour of each day.}
