models:
  - name: cost_trend_rolling_7d
    description: Each vendor's cost over 7 days, beside the 7 days before.
    config:
      meta: {day: as_of_date, total: cost_usd, cluster_by: [vendor]}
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
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: underlying_daily_average_usd, data_type: numeric, description: "As daily_average_usd, in underlying cost."}
      - {name: previous_underlying_daily_average_usd, data_type: numeric, description: "As previous_daily_average_usd, in underlying cost."}

unit_tests:
  - name: a_day_that_is_not_whole_is_no_saving
    description: Averages leave out days that are missing or still arriving.
    model: cost_trend_rolling_7d
    overrides:
      vars:
        inputs:
          window: {start: "2026-07-14", end: "2026-07-15", history_start: "2026-01-01"}
    given:
      - input: ref('daily_cost_by_vendor')
        rows:
          - {usage_date: "2026-07-07", vendor: gcp, cost_usd: 9, underlying_cost_usd: 19, is_complete: true}
          - {usage_date: "2026-07-08", vendor: gcp, cost_usd: 10, underlying_cost_usd: 20, is_complete: true}
          - {usage_date: "2026-07-13", vendor: gcp, cost_usd: 12, underlying_cost_usd: 22, is_complete: true}
          - {usage_date: "2026-07-14", vendor: gcp, cost_usd: 1, underlying_cost_usd: 2, is_complete: false}
    expect:
      rows:
        - cost_usd: 23
          complete_days: 2
          daily_average_usd: 11
          previous_daily_average_usd: 9
          is_complete: false
          underlying_cost_usd: 44
          underlying_daily_average_usd: 21
          previous_underlying_daily_average_usd: 19
