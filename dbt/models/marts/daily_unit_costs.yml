models:
  - name: daily_unit_costs
    description: Cost per event, merchant or user, by day. Empty without `[events]` and `[[unit_metrics]]`.
    config:
      meta: {day: usage_date, cluster_by: [metric]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, metric]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, metric]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: metric, data_type: string, description: "{{ doc('metric') }}"}
      - {name: per, data_type: string, description: "{{ doc('per') }}"}
      - {name: cost_usd, data_type: numeric, description: "Net, as far as delivered. Null when none of it is."}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: units, data_type: int64, description: 0 on a day without such events; null when the day's events are unknown.}
      - {name: cost_per_unit_usd, data_type: numeric, description: "Null if a source is missing, or there is no cost or no units. It still moves until the day is complete."}
      - {name: underlying_cost_per_unit_usd, data_type: numeric, description: "The same for underlying cost, which credits and prepayments do not move."}
      - {name: cost_status, data_type: string, description: "final, unfinished or missing: the worst among the sources that the filter can match. Final if none is expected."}
      - {name: events_status, data_type: string, description: "final, unfinished or missing: the worst among the sources of events."}
      - {name: is_complete, data_type: bool, description: "Both cost and events are final, and no plan fee is unknown."}
      - {name: has_source, data_type: bool, description: "False before the `since`, or after the `until`, of every source that the filter can match, unless a prepayment covers the day."}
