unit_tests:
  - name: railways_plan_is_a_minimum_and_not_an_extra
    description: >-
      Two workspaces close a two-day cycle with a minimum of $20. The quiet one used $5 and pays $15 more.
      The busy one used $30 and pays nothing more.
    model: stg_railway
    overrides:
      macros:
        declared_columns: {source: string, usage_date: date, charge_category: string, cost: numeric}
      vars:
        inputs:
          window: {start: "2026-07-02", end: "2026-07-03", history_start: "2026-01-01"}
          sources:
            - &quiet
              name: quiet
              type: railway
              since: "2026-01-01"
              rates: [{measurement: CPU, units: 10, usd: "1", first_day: "2026-01-01"}]
              minimums: [{plan_name: pro, usd: "20"}]
            - {<<: *quiet, name: busy}
    given:
      - input: source('ops', 'load_ledger')
        format: csv
        rows: |
          source,raw_table,usage_date,scope,load_id
          quiet,railway_usage_raw,2026-07-01,all,a
          quiet,railway_usage_raw,2026-07-02,all,a
          quiet,railway_cycles_raw,2026-07-02,all,a
          busy,railway_usage_raw,2026-07-01,all,a
          busy,railway_usage_raw,2026-07-02,all,a
          busy,railway_cycles_raw,2026-07-02,all,a
      - input: source('billing_raw', 'railway_usage_raw')
        rows:
          - &usage
            source: quiet
            usage_date: "2026-07-01"
            scope: all
            load_id: a
            payload: '{"measurement": "CPU", "value": 20}'
          - {<<: *usage, usage_date: "2026-07-02", payload: '{"measurement": "CPU", "value": 30}'}
          - {<<: *usage, source: busy, payload: '{"measurement": "CPU", "value": 290}'}
          - {<<: *usage, source: busy, usage_date: "2026-07-02", payload: '{"measurement": "CPU", "value": 10}'}
      - input: source('billing_raw', 'railway_cycles_raw')
        rows:
          - &cycle {<<: *usage, usage_date: "2026-07-02", payload: '{"plan": "pro", "start": "2026-07-01"}'}
          - {<<: *cycle, source: busy}
      - input: source('billing_raw', 'railway_agent_usage_raw')
        rows: []
    expect:
      rows:
        - {source: quiet, usage_date: "2026-07-02", charge_category: usage, cost: 3}
        - {source: quiet, usage_date: "2026-07-02", charge_category: fee, cost: 15}
        - {source: busy, usage_date: "2026-07-02", charge_category: usage, cost: 1}
