models:
  - name: daily_cost_detail
    description: >-
      The finest rollup, for explaining a change: cost and quantity by day, resource and SKU.
    config:
      meta: {day: usage_date, cluster_by: [vendor, env, app, service]}
    data_tests:
      - sums_to: {name: daily_cost_detail_keeps_the_total, arguments: {upstream: ref('fact_cost_attributed')}}
    columns:
      - {name: usage_date, data_type: date}
      - {name: source, data_type: string}
      - {name: vendor, data_type: string}
      - {name: env, data_type: string}
      - {name: app, data_type: string}
      - {name: project, data_type: string}
      - {name: service, data_type: string}
      - {name: vendor_service, data_type: string}
      - {name: service_category, data_type: string}
      - {name: sku, data_type: string}
      - {name: resource_id, data_type: string}
      - {name: charge_category, data_type: string}
      - {name: cost_basis, data_type: string}
      - {name: currency, data_type: string}
      - {name: invoice_month, data_type: string}
      - {name: attribution_method, data_type: string}
      - {name: usage_unit, data_type: string}
      - {name: usage_amount, data_type: numeric}
      - {name: gross_cost_usd, data_type: numeric, description: Before credits.}
      - {name: cost_usd, data_type: numeric, description: Net of credits.}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
      - {name: absolute_gross_usd, data_type: numeric, description: The sum of each line's gross cost without its sign.}
