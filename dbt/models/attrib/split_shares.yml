models:
  - name: split_shares
    description: Each value's weight in each splitting rule, by day, with the running sums that make a split exact.
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, position, dimension, value]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, position, dimension, value]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: position, data_type: int64, description: "{{ doc('rule_position') }}"}
      - {name: dimension, data_type: string, description: app or a dimension of your own.}
      - {name: value, data_type: string, description: The value that takes this share.}
      - {name: weight, data_type: int64, description: "The rule's fixed weight, or the app's events on the day."}
      - {name: weight_before, data_type: int64, description: The weights of the values that sort before it.}
      - {name: total_weight, data_type: int64, description: The weights of all of the rule's values of the dimension.}

unit_tests:
  - name: a_split_by_events_follows_each_days_events
    description: Events without an app carry no weight, and a day without events has no shares.
    model: split_shares
    overrides:
      vars:
        inputs:
          window: {start: "2026-07-01", end: "2026-07-03", history_start: "2026-01-01"}
    given:
      - input: ref('dim_taxonomy')
        rows: []
      - input: ref('dim_cost_allocation_rules')
        rows:
          - {position: 1, attribution_method: direct}
          - {position: 2, attribution_method: event_split}
      - input: ref('fact_daily_events')
        rows:
          - {usage_date: "2026-07-01", app: web, events: 4}
          - {usage_date: "2026-07-01", app: web, events: 2}
          - {usage_date: "2026-07-01", app: api, events: 3}
          - {usage_date: "2026-07-01", app: null, events: 100}
    expect:
      rows:
        - {usage_date: "2026-07-01", position: 2, value: api, weight: 3, weight_before: 0, total_weight: 9}
        - {usage_date: "2026-07-01", position: 2, value: web, weight: 6, weight_before: 3, total_weight: 9}
