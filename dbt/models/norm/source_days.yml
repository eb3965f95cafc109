models:
  - name: source_days
    description: Each day on which we expect a vendor within a source, and whether the ledger has that day.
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
      - {name: fees_from, data_type: date, description: The source reports plan fees from this day. Null is always.}
      - {name: status, data_type: string, description: "{{ doc('status') }}"}
      - {name: has_fees, data_type: bool, description: "The source reports the day's plan fees, or has none."}
