models:
  - name: daily_cost_by_owner
    description: Each day's cost, by the team that owns the vendor.
    config:
      materialized: replace_window  # only the days that have changed are built again
      meta: {day: usage_date, cluster_by: [owner]}
    columns:
      - {name: usage_date, data_type: date}
      - {name: owner, data_type: string}
      - {name: cost_usd, data_type: numeric}
