models:
  - name: fact_daily_events
    description: Product events, counted by day, type, app and merchant. Empty without `[events]`.
    config:
      meta: {day: usage_date, cluster_by: [event_type, app]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, event_type, app, merchant_id]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, events]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: event_type, data_type: string, description: "{{ doc('event_type') }}"}
      - {name: app, data_type: string, description: "{{ doc('event_app') }}"}
      - {name: merchant_id, data_type: string, description: "{{ doc('merchant_id') }}"}
      - {name: events, data_type: int64, description: "{{ doc('events') }}"}
