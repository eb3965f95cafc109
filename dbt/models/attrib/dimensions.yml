models:
  - name: dim_cost_allocation_rules
    description: The rules in the settings, in order.
    config:
      materialized: table
      meta:
        own_columns:
          - {name: <name>, description: "The <name> that the rule sets, if any."}
          - {name: <name>_split_json, description: "The weights by which the rule splits <name>, as JSON. Null if it does not."}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [position]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [position]}
    columns:
      - {name: position, data_type: int64, description: "{{ doc('rule_position') }}"}
      - {name: rule_name, data_type: string, description: The rule's name.}
      - {name: match_json, data_type: string, description: "What the rule matches, as JSON."}
      - {name: env, data_type: string, description: "The env that the rule sets, if any."}
      - {name: app, data_type: string, description: "The app that the rule sets, if any."}
      - {name: service, data_type: string, description: "The service that the rule sets, if any."}
      - {name: attribution_method, data_type: string, description: "How the rule gives cost an app: direct, fixed_split or event_split."}
      - {name: split_json, data_type: string, description: "How the rule splits cost among apps, as JSON. Null if it does not."}
      - {name: first_day, data_type: date, description: "The rule's `from`, if any."}
      - {name: last_day, data_type: date, description: "The rule's `to`, if any: the last day on which it applies."}
  - name: dim_taxonomy
    description: The values of env, app and your own dimensions, from `[taxonomy]` and from the rules.
    config: {materialized: table}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [dimension, value]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [dimension, value]}
    columns:
      - {name: dimension, data_type: string, description: "env, app or a dimension of your own."}
      - {name: value, data_type: string, description: One value that the dimension may have.}
