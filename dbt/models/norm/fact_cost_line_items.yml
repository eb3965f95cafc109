models:
  - name: fact_cost_line_items
    description: One row per billable cost event, from every source, in dollars. What two sources both deliver is here once.
    config:
      meta: {day: usage_date, cluster_by: [vendor, project, service]}
    data_tests:
      - holds_every_staged_row:
          name: every_staged_row_is_kept_and_has_a_currency_rate
          description: No staged row is lost, repeated or left without dollars, as when its currency has no rate.
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [line_item_id]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [line_item_id]}
    columns:
      - {name: line_item_id, data_type: string, description: "{{ doc('line_item_id') }}"}
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: source, data_type: string, description: "{{ doc('source') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: account, data_type: string, description: "{{ doc('account') }}"}
      - {name: project, data_type: string, description: "{{ doc('project') }}"}
      - {name: environment, data_type: string, description: "{{ doc('environment') }}"}
      - {name: service, data_type: string, description: "{{ doc('vendor_service') }}"}
      - {name: service_category, data_type: string, description: "{{ doc('service_category') }}"}
      - {name: sku, data_type: string, description: "{{ doc('sku') }}"}
      - {name: resource_id, data_type: string, description: "{{ doc('resource_id') }}"}
      - {name: region, data_type: string, description: "{{ doc('region') }}"}
      - {name: usage_amount, data_type: numeric, description: "{{ doc('usage_amount') }}"}
      - {name: usage_unit, data_type: string, description: "{{ doc('usage_unit') }}"}
      - {name: usage_start, data_type: timestamp, description: "{{ doc('usage_start') }}"}
      - {name: usage_end, data_type: timestamp, description: "{{ doc('usage_end') }}"}
      - {name: charge_category, data_type: string, description: "{{ doc('charge_category') }}"}
      - {name: gross_cost_usd, data_type: numeric, description: "{{ doc('gross_cost_usd') }}"}
      - {name: cost_usd, data_type: numeric, description: "{{ doc('cost_usd') }}"}
      - {name: currency, data_type: string, description: "{{ doc('currency') }}"}
      - {name: cost_basis, data_type: string, description: "{{ doc('cost_basis') }}"}
      - {name: invoice_month, data_type: string, description: "{{ doc('invoice_month') }}"}
      - {name: labels, data_type: string, description: "{{ doc('labels') }}"}
      - {name: load_id, data_type: string, description: "{{ doc('load_id') }}"}
