sources:
  - name: billing_raw
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: events_daily_raw

models:
  - name: stg_events
    description: Product events, counted by day. Each file that holds a day has rows of its own.
    columns:
      - {name: usage_date, data_type: date}
      - {name: event_type, data_type: string}
      - {name: app, data_type: string}
      - {name: merchant_id, data_type: string}
      - {name: user_id, data_type: string}
      - {name: events, data_type: int64}
