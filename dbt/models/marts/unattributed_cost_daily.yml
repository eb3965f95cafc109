models:
  - name: unattributed_cost_daily
    description: Cost that lacks an env or an app, by day and vendor.
    config:
      meta: {day: usage_date, cluster_by: [vendor]}
    columns:
      - {name: usage_date, data_type: date}
      - {name: vendor, data_type: string}
      - {name: cost_usd, data_type: numeric, description: All of the vendor's net cost.}
      - {name: unattributed_cost_usd, data_type: numeric, description: Net.}
      - {name: absolute_gross_usd, data_type: numeric}
      - {name: unattributed_gross_usd, data_type: numeric}
      - {name: unattributed_share, data_type: numeric, description: "By absolute gross cost, so that credits cannot hide a gap. Null when there is none."}
