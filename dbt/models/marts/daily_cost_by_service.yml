models:
  - name: daily_cost_by_service
    description: Cost by day, vendor and service.
    config:
      meta: {day: usage_date, cluster_by: [vendor, service]}
    data_tests:
      - sums_to: {name: daily_cost_by_service_keeps_the_total, arguments: {upstream: ref('daily_cost_by_app_service')}}
    columns:
      - {name: usage_date, data_type: date}
      - {name: vendor, data_type: string}
      - {name: service, data_type: string}
      - {name: service_category, data_type: string}
      - {name: gross_cost_usd, data_type: numeric, description: Before credits.}
      - {name: cost_usd, data_type: numeric, description: Net of credits.}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
