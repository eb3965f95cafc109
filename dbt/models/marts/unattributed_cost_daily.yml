models:
  - name: unattributed_cost_daily
    description: Cost that lacks an env or an app, by day and vendor.
    config:
      meta: {day: usage_date, total: unattributed_cost_usd, cluster_by: [vendor]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, vendor]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, vendor]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: cost_usd, data_type: numeric, description: All of the vendor's net cost.}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: unattributed_cost_usd, data_type: numeric, description: The net cost that lacks an env or an app.}
      - {name: absolute_gross_usd, data_type: numeric, description: "{{ doc('absolute_gross_usd') }}"}
      - {name: unattributed_gross_usd, data_type: numeric, description: The part of absolute_gross_usd that lacks an env or an app.}
      - {name: unattributed_share, data_type: numeric, description: "By absolute gross cost, so that credits cannot hide a gap. Null when there is none."}
      - {name: unattributed_underlying_cost_usd, data_type: numeric, description: The underlying cost that lacks an env or an app.}
      - {name: absolute_cost_usd, data_type: numeric, description: "{{ doc('absolute_cost_usd') }}"}
      - {name: unattributed_absolute_usd, data_type: numeric, description: The part of absolute_cost_usd that lacks an env or an app.}
      - {name: unattributed_absolute_share, data_type: numeric, description: "By absolute_cost_usd, which also counts what was paid for ahead. Null when there is none."}
