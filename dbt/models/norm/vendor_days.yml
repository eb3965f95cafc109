models:
  - name: vendor_days
    description: How far each vendor's day is known, across its sources, over the window and the 62 days before.
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, vendor]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, vendor]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: has_data, data_type: bool, description: Some source has delivered the day.}
      - {name: is_delivered, data_type: bool, description: Every source has delivered the day.}
      - {name: is_final, data_type: bool, description: Every source has delivered the whole day.}
      - {name: is_complete, data_type: bool, description: "The day is final, and its plan fees are known."}
      - {name: has_fees, data_type: bool, description: "Every source reports the day's plan fees, or has none."}
      - {name: has_apps, data_type: bool, description: "The day's events are final, or no rule splits the vendor's cost by them."}
      - {name: is_split, data_type: bool, description: No cost lacks its app for want of events.}
