sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: revenue_lines_raw
        description: "Invoices and refunds, each on the first day of its service period."

models:
  - name: stg_revenue
    description: The invoices and refunds that are for some day of the months being built, in dollars.
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [period_start, line_id]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [period_start, period_end]}
    columns:
      - {name: period_start, data_type: date, description: The first day that it is for.}
      - {name: line_id, data_type: int64, description: Tells apart the lines that start on a day.}
      - {name: merchant_id, data_type: string, description: "{{ doc('merchant_id') }}"}
      - {name: period_end, data_type: date, description: The day after the last.}
      - name: revenue_usd
        data_type: "{{ 'numeric' if target.type == 'bigquery' else 'decimal(38, 9)' }}"
        description: At the rate of the invoice's date. Null if the settings no longer have one.
