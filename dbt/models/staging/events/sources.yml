sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: events_daily_raw
        description: "Product events, counted by day, type, app, merchant and user. The scope is the file, or empty for a table."

models:
  - name: stg_events
    description: Product events, counted by day. Each file that holds a day has rows of its own.
    data_tests:
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, events]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: event_type, data_type: string, description: "{{ doc('event_type') }}"}
      - {name: app, data_type: string, description: "{{ doc('event_app') }}"}
      - {name: merchant_id, data_type: string, description: "{{ doc('merchant_id') }}"}
      - {name: user_id, data_type: string, description: "The user, as the events name it. Null for events without one."}
      - {name: events, data_type: int64, description: "{{ doc('events') }}"}
