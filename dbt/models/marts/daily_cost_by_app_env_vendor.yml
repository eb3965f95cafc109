models:
  - name: daily_cost_by_app_env_vendor
    description: Cost by day, app, environment and vendor.
    config:
      meta:
        day: usage_date
        total: cost_usd
        cluster_by: [app, env, vendor]
        own_columns:
          - {name: <name>, description: "A dimension of your own, from `[taxonomy]`. Set by rules, or else `unattributed`."}
    data_tests:
      - sums_to:
          name: daily_cost_by_app_env_vendor_keeps_the_total
          description: "{{ doc('sums_to') }}"
          arguments: {upstream: ref('daily_cost_by_app_service')}
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, app, env, vendor]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, app, env, vendor]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: app, data_type: string, description: "{{ doc('app') }}"}
      - {name: env, data_type: string, description: "{{ doc('env') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
