models:
  - name: daily_metric_costs
    description: >-
      The cost that each unit metric's filter matches, found in one pass for the unit cost and merchant marts.
    config:
      meta: {day: usage_date, total: driven_cost_usd, cluster_by: [metric]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, metric]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, metric]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: metric, data_type: string, description: "A unit metric, or `all events` for the whole bill."}
      - {name: cost_usd, data_type: numeric, description: "Metrics overlap, so never sum this across them."}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: driven_cost_usd, data_type: numeric, description: What this metric's events share among merchants. Sums to the bill.}
      - {name: driven_estimated_usd, data_type: numeric, description: The part of driven_cost_usd that is our estimate.}
      - {name: driven_amortized_cost_usd, data_type: numeric, description: The same part of amortized_cost_usd.}
      - {name: driven_promotional_credit_usd, data_type: numeric, description: The same part of promotional_credit_usd.}
      - {name: driven_underlying_cost_usd, data_type: numeric, description: The same part of underlying_cost_usd.}
      - {name: driven_estimated_underlying_usd, data_type: numeric, description: The same part of estimated_underlying_usd.}
