models:
  - name: stg_bigquery_jobs
    description: Finished query jobs, counted by hour, shape, owner and kind of charge.
    config:
      tags: [queries]
    data_tests:
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [source, usage_date, run_hour, query_id, owner, charge]}
    columns:
      - {name: source, data_type: string, description: "{{ doc('source') }}"}
      - {name: usage_date, data_type: date, description: "{{ doc('query_day') }}"}
      - {name: run_hour, data_type: int64, description: The UTC hour in which the jobs were created.}
      - {name: project, data_type: string, description: The project in which the jobs ran.}
      - {name: query_id, data_type: string, description: "{{ doc('query_id') }}"}
      - {name: statement_type, data_type: string, description: "{{ doc('statement_type') }}"}
      - {name: owner, data_type: string, description: "{{ doc('owner') }}"}
      - {name: owner_kind, data_type: string, description: "{{ doc('owner_kind') }}"}
      - {name: user_email, data_type: string, description: The account that ran the jobs.}
      - {name: table_ids, data_type: string, description: "{{ doc('table_ids') }}"}
      - {name: charge, data_type: string, description: "on_demand, cached, failed, reserved or unknown."}
      - {name: runs, data_type: int64, description: How many jobs there were.}
      - {name: bytes_billed, data_type: int64, description: "{{ doc('bytes_billed') }}"}
      - {name: reserved_bytes, data_type: int64, description: "{{ doc('reserved_bytes') }}"}
      - {name: slot_ms, data_type: int64, description: "{{ doc('slot_ms') }}"}
      - {name: usd_per_tib, data_type: "{{ 'numeric' if target.type == 'bigquery' else 'decimal(38, 9)' }}", description: The list price of a TiB billed.}
      - {name: query_text, data_type: string, description: Only in a shape's first hour of each day.}
