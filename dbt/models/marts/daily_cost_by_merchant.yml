models:
  - name: daily_cost_by_merchant
    description: Each merchant's share of the bill, by its part of the day's events. Sums to the bill exactly.
    config:
      meta: {day: usage_date, cluster_by: [merchant_id]}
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
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: is_complete, data_type: bool, description: "Every source, events included, has delivered the whole day, and all plan fees are known."}
