models:
  - name: dim_cost_allocation_rules
    description: The rules in the settings, in order.
    config: {materialized: table}
    columns:
      - {name: position, data_type: int64}
      - {name: rule_name, data_type: string}
      - {name: match_json, data_type: string}
      - {name: env, data_type: string}
      - {name: app, data_type: string}
      - {name: service, data_type: string}
      - {name: attribution_method, data_type: string}
      - {name: split_json, data_type: string}
  - name: dim_taxonomy
    description: The values of env and app, from `[taxonomy]` and from the rules.
    config: {materialized: table}
    columns:
      - {name: dimension, data_type: string}
      - {name: value, data_type: string}
