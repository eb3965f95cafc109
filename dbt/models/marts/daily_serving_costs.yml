models:
  - name: daily_serving_costs
    description: The bill as cost of serving, by the metric whose events drive it, and overhead. Only with `[revenue]`.
    config:
      meta: {day: usage_date, total: underlying_cost_usd, cluster_by: [metric]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, metric, vendor, service]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, metric, vendor]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: metric, data_type: string, description: "A unit metric, `all events`, or `not serving` for overhead."}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: service, data_type: string, description: "{{ doc('service') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
