models:
  - name: daily_cost_by_app_env_vendor
    description: Cost by day, app, environment and vendor.
    config:
      meta: {day: usage_date, cluster_by: [app, env, vendor]}
    data_tests:
      - sums_to: {name: daily_cost_by_app_env_vendor_keeps_the_total, arguments: {upstream: ref('daily_cost_by_app_service')}}
    columns:
      - {name: usage_date, data_type: date}
      - {name: app, data_type: string}
      - {name: env, data_type: string}
      - {name: vendor, data_type: string}
      - {name: gross_cost_usd, data_type: numeric, description: Before credits.}
      - {name: cost_usd, data_type: numeric, description: Net of credits.}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
