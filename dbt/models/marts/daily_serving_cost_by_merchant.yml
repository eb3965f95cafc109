models:
  - name: daily_serving_cost_by_merchant
    description: Each merchant's share of the cost of serving, by what drives it. Only with `[revenue]`.
    config:
      meta: {day: usage_date, total: underlying_cost_usd, cluster_by: [merchant_id]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, metric, merchant_id]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, metric, merchant_id]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: metric, data_type: string, description: As in daily_serving_costs.}
      - {name: merchant_id, data_type: string, description: "Or `unallocated` or `overhead`, with which it sums to the bill."}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: events, data_type: int64, description: The merchant's events that drive the metric.}
      - {name: all_events, data_type: int64, description: Everyone's.}
