models:
  - name: daily_cost_by_vendor
    description: Cost by day and vendor. A delivered day without charges is $0; an undelivered day has no row.
    config:
      meta: {day: usage_date, cluster_by: [vendor]}
    data_tests:
      - sums_to: {name: daily_cost_by_vendor_keeps_the_total, arguments: {upstream: ref('daily_cost_by_app_service')}}
    columns:
      - {name: usage_date, data_type: date}
      - {name: vendor, data_type: string}
      - {name: gross_cost_usd, data_type: numeric, description: Before credits.}
      - {name: cost_usd, data_type: numeric, description: Net of credits.}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
      - {name: is_complete, data_type: bool, description: "Every source of the vendor has delivered the whole day, and its plan fees are known."}
