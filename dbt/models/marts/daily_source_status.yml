models:
  - name: daily_source_status
    description: Whether each source has delivered each day, and what that day cost.
    config:
      meta: {day: usage_date, total: cost_usd, cluster_by: [source, vendor]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, source, vendor]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, source, vendor]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: source, data_type: string, description: "{{ doc('source') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: role, data_type: string, description: "{{ doc('role') }}"}
      - {name: status, data_type: string, description: "{{ doc('status') }}"}
      - {name: cost_usd, data_type: numeric, description: "Null for a missing day, and for events."}
      - {name: amortized_cost_usd, data_type: numeric, description: "{{ doc('amortized_cost_usd') }}"}
      - {name: promotional_credit_usd, data_type: numeric, description: "{{ doc('promotional_credit_usd') }}"}
      - {name: underlying_cost_usd, data_type: numeric, description: "{{ doc('underlying_cost_usd') }}"}
      - name: fees
        data_type: string
        description: "The vendor's plan fees: reported, typed into the settings, or unknown and so not in cost_usd."
      - name: split
        data_type: string
        description: "event_split if a rule split some of the day's cost by events, no_events if the day had none to split it by, and else null."
