models:
  - name: fact_cost_attributed
    description: >-
      One row per line item and target. A row that no rule matches is labelled `unattributed`, never dropped.
    config:
      meta: {day: usage_date, cluster_by: [env, app, vendor, service]}
    data_tests:
      - sums_to: {name: fact_cost_attributed_keeps_the_total, arguments: {upstream: ref('fact_cost_line_items')}}
    columns:
      - {name: line_item_id, data_type: string}
      - {name: usage_date, data_type: date}
      - {name: source, data_type: string}
      - {name: vendor, data_type: string}
      - {name: account, data_type: string}
      - {name: project, data_type: string}
      - {name: environment, data_type: string}
      - {name: service, data_type: string, description: The vendor's unless a rule sets it.}
      - {name: service_category, data_type: string}
      - {name: sku, data_type: string}
      - {name: resource_id, data_type: string}
      - {name: region, data_type: string}
      - {name: usage_amount, data_type: numeric}
      - {name: usage_unit, data_type: string}
      - {name: usage_start, data_type: timestamp}
      - {name: usage_end, data_type: timestamp}
      - {name: charge_category, data_type: string}
      - {name: gross_cost_usd, data_type: numeric}
      - {name: cost_usd, data_type: numeric}
      - {name: currency, data_type: string}
      - {name: cost_basis, data_type: string}
      - {name: invoice_month, data_type: string}
      - {name: labels, data_type: string}
      - {name: load_id, data_type: string}
      - {name: env, data_type: string}
      - {name: app, data_type: string}
      - {name: vendor_service, data_type: string, description: The service as the vendor names it.}
      - {name: env_rule, data_type: string, description: The rule that set env.}
      - {name: app_rule, data_type: string, description: The rule that set or split app.}
      - {name: service_rule, data_type: string, description: The rule that set service.}
      - {name: attribution_method, data_type: string, description: "direct, fixed_split, event_split, no_events or unattributed."}
      - {name: attribution_weight, data_type: numeric, description: This row's share of the line item.}
