models:
  - name: fact_cost_attributed
    description: >-
      One row per line item and target. A row that no rule matches is labelled `unattributed`, never dropped.
    config:
      meta: {day: usage_date, cluster_by: [env, app, vendor, service]}
    data_tests:
      - sums_to:
          name: fact_cost_attributed_keeps_the_total
          description: "{{ doc('sums_to') }}"
          arguments: {upstream: ref('fact_cost_line_items')}
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [line_item_id, app]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [line_item_id, app]}
    columns:
      - {name: line_item_id, data_type: string, description: "{{ doc('line_item_id') }}"}
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: source, data_type: string, description: "{{ doc('source') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: account, data_type: string, description: "{{ doc('account') }}"}
      - {name: project, data_type: string, description: "{{ doc('project') }}"}
      - {name: environment, data_type: string, description: "{{ doc('environment') }}"}
      - {name: service, data_type: string, description: "{{ doc('service') }}"}
      - {name: service_category, data_type: string, description: "{{ doc('service_category') }}"}
      - {name: sku, data_type: string, description: "{{ doc('sku') }}"}
      - {name: resource_id, data_type: string, description: "{{ doc('resource_id') }}"}
      - {name: region, data_type: string, description: "{{ doc('region') }}"}
      - {name: usage_amount, data_type: numeric, description: "{{ doc('usage_amount') }}"}
      - {name: usage_unit, data_type: string, description: "{{ doc('usage_unit') }}"}
      - {name: usage_start, data_type: timestamp, description: "{{ doc('usage_start') }}"}
      - {name: usage_end, data_type: timestamp, description: "{{ doc('usage_end') }}"}
      - {name: charge_category, data_type: string, description: "{{ doc('charge_category') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: currency, data_type: string, description: "{{ doc('currency') }}"}
      - {name: cost_basis, data_type: string, description: "{{ doc('cost_basis') }}"}
      - {name: invoice_month, data_type: string, description: "{{ doc('invoice_month') }}"}
      - {name: labels, data_type: string, description: "{{ doc('labels') }}"}
      - {name: load_id, data_type: string, description: "{{ doc('load_id') }}"}
      - {name: env, data_type: string, description: "{{ doc('env') }}"}
      - {name: app, data_type: string, description: "{{ doc('app') }}"}
      - {name: vendor_service, data_type: string, description: "{{ doc('vendor_service') }}"}
      - {name: env_rule, data_type: string, description: The rule that set env.}
      - {name: app_rule, data_type: string, description: The rule that set or split app.}
      - {name: service_rule, data_type: string, description: The rule that set service.}
      - {name: attribution_method, data_type: string, description: "{{ doc('attribution_method') }}"}
      - {name: attribution_weight, data_type: numeric, description: This row's share of the line item.}
