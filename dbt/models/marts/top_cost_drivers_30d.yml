models:
  - name: top_cost_drivers_30d
    description: Services ranked by their underlying cost over 30 days, beside the 30 days before.
    config:
      meta: {day: as_of_date, total: cost_usd, cluster_by: [cost_rank]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [as_of_date, vendor, service, env, app]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [as_of_date, vendor, service, env, app]}
    columns:
      - {name: as_of_date, data_type: date, description: "{{ doc('as_of_date') }}"}
      - {name: cost_rank, data_type: int64, description: 1 for the highest underlying_cost_usd on its as_of_date.}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: service, data_type: string, description: "{{ doc('service') }}"}
      - {name: env, data_type: string, description: "{{ doc('env') }}"}
      - {name: app, data_type: string, description: "{{ doc('app') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: share, data_type: numeric, description: Of all net cost in the 30 days.}
      - {name: previous_cost_usd, data_type: numeric, description: "Null when the vendor, or for a fee its fees, is not known for all of the 30 days before."}
      - {name: change_usd, data_type: numeric, description: "Over the days that are whole in both periods. Null when the vendor is missing any but the last three. A monthly fee moves in it with the length of the month; `billing report top-drivers` holds fees level."}
      - {name: is_complete, data_type: bool, description: "The vendor has delivered all 30 days, and so have the events that split its cost."}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: unexplained_usd, data_type: numeric, description: "{{ doc('unexplained_usd') }}"}
      - {name: estimated_amortized_usd, data_type: numeric, description: "The part of amortized_cost_usd that is an estimate."}
      - {name: amortized_share, data_type: numeric, description: "Of all amortized cost in the 30 days."}
      - {name: previous_amortized_cost_usd, data_type: numeric, description: "As previous_cost_usd, in amortized cost."}
      - {name: amortized_change_usd, data_type: numeric, description: "As change_usd, in amortized cost."}
      - {name: underlying_share, data_type: numeric, description: "Of all underlying cost in the 30 days."}
      - {name: previous_underlying_cost_usd, data_type: numeric, description: "As previous_cost_usd, in underlying cost."}
      - {name: underlying_change_usd, data_type: numeric, description: "As change_usd, in underlying cost."}
      - {name: estimated_gross_usd, data_type: numeric, description: "The part of gross_cost_usd that is an estimate."}
      - {name: gross_share, data_type: numeric, description: "Of all gross cost in the 30 days."}
      - {name: previous_gross_cost_usd, data_type: numeric, description: "As previous_cost_usd, in gross cost."}
      - {name: gross_change_usd, data_type: numeric, description: "As change_usd, in gross cost."}
