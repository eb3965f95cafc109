models:
  - name: fact_daily_events
    description: Product events, counted by day, type, app and merchant. Empty without `[events]`.
    config:
      meta: {day: usage_date, cluster_by: [event_type, app]}
    columns:
      - {name: usage_date, data_type: date}
      - {name: event_type, data_type: string}
      - {name: app, data_type: string}
      - {name: merchant_id, data_type: string}
      - {name: events, data_type: int64}
