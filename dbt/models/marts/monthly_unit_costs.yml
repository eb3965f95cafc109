models:
  - name: monthly_unit_costs
    description: Month-to-date cost per event, merchant or user, over the days whose cost and events are both final.
    config:
      meta: {day: as_of_date, cluster_by: [metric]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [as_of_date, metric]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [as_of_date, metric]}
    columns:
      - {name: as_of_date, data_type: date, description: "{{ doc('as_of_date') }}"}
      - {name: month, data_type: string, description: "{{ doc('month') }}"}
      - {name: metric, data_type: string, description: "{{ doc('metric') }}"}
      - {name: per, data_type: string, description: "{{ doc('per') }}"}
      - {name: cost_usd, data_type: numeric, description: "Net, over the days counted. Null when there are none."}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: units, data_type: int64, description: Merchants and users are distinct over the days counted.}
      - {name: cost_per_unit_usd, data_type: numeric, description: Null without cost or without units.}
      - {name: underlying_cost_per_unit_usd, data_type: numeric, description: "The same for underlying cost, which credits and prepayments do not move."}
      - {name: days_counted, data_type: int64, description: Days of the month whose cost and events are both final.}
      - {name: days_elapsed, data_type: int64, description: Days of the month through as_of_date.}
      - {name: is_complete, data_type: bool, description: Every day so far is counted and complete.}
