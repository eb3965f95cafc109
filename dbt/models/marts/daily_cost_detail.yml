models:
  - name: daily_cost_detail
    description: >-
      The finest rollup, for explaining a change: cost and quantity by day, resource, SKU and labels.
    config:
      meta:
        day: usage_date
        total: cost_usd
        is_by_resource: true
        cluster_by: [vendor, env, app, service]
        own_columns:
          - {name: <name>, description: "A dimension of your own, from `[taxonomy]`. Set by rules, or else `unattributed`."}
    data_tests:
      - sums_to:
          name: daily_cost_detail_keeps_the_total
          description: "{{ doc('sums_to') }}"
          arguments: {upstream: ref('fact_cost_attributed')}
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments:
            grain: [
              usage_date, source, vendor, env, app, project, service, vendor_service, service_category, sku,
              resource_id, charge_category, cost_basis, currency, invoice_month, attribution_method, usage_unit,
              commitment_id, environment, labels, project_labels
            ]
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments:
            grain: [
              usage_date, source, vendor, env, app, service, vendor_service, service_category, charge_category,
              cost_basis, currency, attribution_method
            ]
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: source, data_type: string, description: "{{ doc('source') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: env, data_type: string, description: "{{ doc('env') }}"}
      - {name: app, data_type: string, description: "{{ doc('app') }}"}
      - {name: project, data_type: string, description: "{{ doc('project') }}"}
      - {name: environment, data_type: string, description: "{{ doc('environment') }}"}
      - {name: service, data_type: string, description: "{{ doc('service') }}"}
      - {name: vendor_service, data_type: string, description: "{{ doc('vendor_service') }}"}
      - {name: service_category, data_type: string, description: "{{ doc('service_category') }}"}
      - {name: sku, data_type: string, description: "{{ doc('sku') }}"}
      - {name: resource_id, data_type: string, description: "{{ doc('resource_id') }}"}
      - {name: charge_category, data_type: string, description: "{{ doc('charge_category') }}"}
      - {name: commitment_id, data_type: string, description: "{{ doc('commitment_id') }}"}
      - {name: cost_basis, data_type: string, description: "{{ doc('cost_basis') }}"}
      - {name: currency, data_type: string, description: "{{ doc('currency') }}"}
      - {name: invoice_month, data_type: string, description: "{{ doc('invoice_month') }}"}
      - {name: attribution_method, data_type: string, description: "{{ doc('attribution_method') }}"}
      - {name: labels, data_type: string, description: "{{ doc('labels') }}"}
      - {name: project_labels, data_type: string, description: "{{ doc('project_labels') }}"}
      - {name: usage_unit, data_type: string, description: "{{ doc('usage_unit') }}"}
      - {name: usage_amount, data_type: numeric, description: "{{ doc('usage_amount') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: allowance_usd, data_type: numeric, description: "{{ doc('allowance_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: absolute_gross_usd, data_type: numeric, description: "{{ doc('absolute_gross_usd') }}"}
      - {name: multi_day_usd, data_type: numeric, description: "{{ doc('multi_day_usd') }}"}
      - {name: one_time_usd, data_type: numeric, description: "{{ doc('one_time_usd') }}"}
      - {name: unexplained_usd, data_type: numeric, description: "{{ doc('unexplained_usd') }}"}
      - {name: absolute_cost_usd, data_type: numeric, description: "{{ doc('absolute_cost_usd') }}"}
