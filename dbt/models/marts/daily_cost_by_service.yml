models:
  - name: daily_cost_by_service
    description: Cost by day, vendor and service.
    config:
      meta: {day: usage_date, total: cost_usd, cluster_by: [vendor, service]}
    data_tests:
      - sums_to:
          name: daily_cost_by_service_keeps_the_total
          description: "{{ doc('sums_to') }}"
          arguments: {upstream: ref('daily_cost_by_app_service')}
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, vendor, service, service_category]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, vendor, service, service_category]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: service, data_type: string, description: "{{ doc('service') }}"}
      - {name: service_category, data_type: string, description: "{{ doc('service_category') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
