models:
  - name: daily_prepayments
    description: >-
      The part of `daily_cost_detail` that is prepayments, with when each was paid and runs out. Forecasts take
      renewals from it.
    config:
      meta:
        day: usage_date
        total: amortized_cost_usd
        cluster_by: [vendor, service]
        own_columns:
          - {name: <name>, description: "A dimension of your own, from `[taxonomy]`. Set by rules, or else `unattributed`."}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments:
            grain: [
              usage_date, source, vendor, env, app, project, service, vendor_service, service_category, sku,
              resource_id, charge_category, cost_basis, currency, invoice_month, attribution_method, usage_unit,
              commitment_id, paid_on, prepaid_until, charge_frequency
            ]
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, source, vendor, service, prepaid_until]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: source, data_type: string, description: "{{ doc('source') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: env, data_type: string, description: "{{ doc('env') }}"}
      - {name: app, data_type: string, description: "{{ doc('app') }}"}
      - {name: project, data_type: string, description: "{{ doc('project') }}"}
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
      - {name: usage_unit, data_type: string, description: "{{ doc('usage_unit') }}"}
      - {name: paid_on, data_type: date, description: "{{ doc('paid_on') }}"}
      - {name: prepaid_until, data_type: date, description: "{{ doc('prepaid_until') }}"}
      - {name: charge_frequency, data_type: string, description: "{{ doc('charge_frequency') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: one_time_usd, data_type: numeric, description: "{{ doc('one_time_usd') }}"}
      - {name: multi_day_usd, data_type: numeric, description: "{{ doc('multi_day_usd') }}"}
