models:
  - name: daily_cost_by_resource
    description: Cost by day and resource. Cost that names no resource has a null resource_id.
    config:
      meta: {day: usage_date, cluster_by: [vendor, service, resource_id]}
    data_tests:
      - sums_to: {name: daily_cost_by_resource_keeps_the_total, arguments: {upstream: ref('daily_cost_detail')}}
    columns:
      - {name: usage_date, data_type: date}
      - {name: vendor, data_type: string}
      - {name: project, data_type: string}
      - {name: service, data_type: string}
      - {name: resource_id, data_type: string}
      - {name: gross_cost_usd, data_type: numeric, description: Before credits.}
      - {name: cost_usd, data_type: numeric, description: Net of credits.}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
