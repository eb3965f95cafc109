# No test runs with its build, which is hourly: on BigQuery each test is a paid query.
models:
  - name: daily_query_cost
    description: BigQuery queries by day, shape and owner, at list price. Empty without a bigquery_jobs source.
    config:
      tags: [queries]
      meta: {day: usage_date, total: cost_usd, cluster_by: [query_id, owner]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, query_id, owner]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, query_id, owner]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('query_day') }}"}
      - {name: query_id, data_type: string, description: "{{ doc('query_id') }}"}
      - {name: owner, data_type: string, description: "{{ doc('owner') }}"}
      - {name: owner_kind, data_type: string, description: "{{ doc('owner_kind') }}"}
      - {name: project, data_type: string, description: "Where it ran; the first by name, if several."}
      - {name: statement_type, data_type: string, description: "{{ doc('statement_type') }}"}
      - {name: table_ids, data_type: string, description: "{{ doc('table_ids') }}"}
      - {name: runs, data_type: int64, description: The sum of the five counts that follow.}
      - {name: billed_runs, data_type: int64, description: Runs that were billed on demand.}
      - {name: cached_runs, data_type: int64, description: "Runs that the cache answered, for free."}
      - {name: failed_runs, data_type: int64, description: "Runs that failed, for free."}
      - {name: reserved_runs, data_type: int64, description: "Paid for in slots, so not in cost_usd."}
      - {name: unknown_runs, data_type: int64, description: "BigQuery hid their bytes, so not in cost_usd."}
      - {name: billed_runs_by_hour, data_type: string, description: "Pairs of hour:runs, which add up."}
      - {name: bytes_billed, data_type: int64, description: "{{ doc('bytes_billed') }}"}
      - {name: reserved_bytes, data_type: int64, description: "{{ doc('reserved_bytes') }}"}
      - {name: slot_ms, data_type: int64, description: "{{ doc('slot_ms') }}"}
      - {name: cost_usd, data_type: numeric, description: Null when the only runs that cost money have no price.}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: summary, data_type: string, description: The start of query_text.}
      - {name: query_text, data_type: string, description: "With ? for each literal."}
