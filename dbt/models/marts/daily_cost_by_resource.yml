models:
  - name: daily_cost_by_resource
    description: Cost by day and resource. Cost that names no resource has a null resource_id.
    config:
      meta: {day: usage_date, total: cost_usd, is_by_resource: true, cluster_by: [vendor, service, resource_id]}
    data_tests:
      - sums_to:
          name: daily_cost_by_resource_keeps_the_total
          description: "{{ doc('sums_to') }}"
          arguments: {upstream: ref('daily_cost_detail')}
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, vendor, project, service, resource_id]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, vendor, service]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: project, data_type: string, description: "{{ doc('project') }}"}
      - {name: service, data_type: string, description: "{{ doc('service') }}"}
      - {name: resource_id, data_type: string, description: "{{ doc('resource_id') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - {name: estimated_cost_usd, data_type: numeric, description: "{{ doc('estimated_cost_usd') }}"}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
