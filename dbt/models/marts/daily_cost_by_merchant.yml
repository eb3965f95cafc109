models:
  - name: daily_cost_by_merchant
    description: Each merchant's share of the bill, by its part of the day's events. Sums to the bill exactly.
    config:
      meta: {day: usage_date, total: cost_usd, cluster_by: [merchant_id]}
    data_tests:
      - sums_to:
          name: daily_cost_by_merchant_keeps_the_total
          description: "{{ doc('sums_to') }}"
          arguments: {upstream: ref('daily_cost_by_app_service')}
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, merchant_id]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, merchant_id]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: merchant_id, data_type: string, description: "`unallocated` holds what no merchant drove."}
      - name: allocation_method
        data_type: string
        description: >-
          The metrics whose events drove this cost, and `all events` for the rest.
          On the unallocated line, `no events` or `no merchant`.
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: is_complete, data_type: bool, description: "Every source, events included, has delivered the whole day, and all plan fees are known."}

unit_tests:
  - name: merchants_share_a_day_by_their_events_and_the_rest_is_unallocated
    description: The shares add up to the day's cost, and a day without events keeps its cost.
    model: daily_cost_by_merchant
    overrides:
      vars:
        inputs:
          window: {start: "2026-07-01", end: "2026-07-03", history_start: "2026-01-01"}
          unit_metrics: []
    given:
      - input: ref('daily_source_status')
        rows: []
      - input: ref('fact_daily_events')
        rows:
          - {usage_date: "2026-07-01", merchant_id: a, events: 1}
          - {usage_date: "2026-07-01", merchant_id: b, events: 2}
      - input: ref('daily_metric_costs')
        rows:
          - {usage_date: "2026-07-01", metric: all events, driven_cost_usd: 10}
          - {usage_date: "2026-07-02", metric: all events, driven_cost_usd: 4}
    expect:
      rows:
        - {usage_date: "2026-07-01", merchant_id: a, allocation_method: all events, cost_usd: "3.333333333"}
        - {usage_date: "2026-07-01", merchant_id: b, allocation_method: all events, cost_usd: "6.666666667"}
        - {usage_date: "2026-07-02", merchant_id: unallocated, allocation_method: no events, cost_usd: 4}
