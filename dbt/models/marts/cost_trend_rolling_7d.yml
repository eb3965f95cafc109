models:
  - name: cost_trend_rolling_7d
    description: Each vendor's cost over 7 days, beside the 7 days before.
    config:
      meta: {day: as_of_date, cluster_by: [vendor]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [as_of_date, vendor]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [as_of_date, vendor]}
    columns:
      - {name: as_of_date, data_type: date, description: "{{ doc('as_of_date') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: complete_days, data_type: int64, description: How many of the 7 days the vendor has delivered whole.}
      - {name: daily_average_usd, data_type: numeric, description: "Over those days only, so that a gap is not a saving."}
      - {name: previous_daily_average_usd, data_type: numeric, description: The same average for the 7 days before.}
      - {name: is_complete, data_type: bool, description: The vendor has delivered all 7 days whole.}
