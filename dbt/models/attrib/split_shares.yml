models:
  - name: split_shares
    description: Each app's weight in each splitting rule, by day, with the running sums that make a split exact.
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, position, app]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, position, app]}
    columns:
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: position, data_type: int64, description: "{{ doc('rule_position') }}"}
      - {name: app, data_type: string, description: The app that takes this share.}
      - {name: weight, data_type: int64, description: "The rule's fixed weight, or the app's events on the day."}
      - {name: weight_before, data_type: int64, description: The weights of the apps whose names sort before it.}
      - {name: total_weight, data_type: int64, description: The weights of all of the rule's apps.}
