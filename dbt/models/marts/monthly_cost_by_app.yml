models:
  - name: monthly_cost_by_app
    description: Month-to-date cost by app, as it stands on each day.
    config:
      meta: {day: as_of_date, total: cost_usd, cluster_by: [app]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [as_of_date, app]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [as_of_date, app]}
    columns:
      - {name: as_of_date, data_type: date, description: "{{ doc('as_of_date') }}"}
      - {name: month, data_type: string, description: "{{ doc('month') }}"}
      - {name: app, data_type: string, description: "{{ doc('app') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: is_complete, data_type: bool, description: "Every cost source has delivered every day so far, and so have the events that split cost."}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
