unit_tests:
  - name: a_resend_day_costs_the_blocks_that_it_opens
    description: >-
      With 1,000 emails included, the first day passes the allowance by one and pays for a block.
      The second only fills that block. Each carries a thirtieth of the plan.
    model: stg_resend
    overrides:
      macros:
        declared_columns: {usage_date: date, charge_category: string, cost: numeric}
      vars:
        inputs:
          window: {start: "2026-06-01", end: "2026-06-03", history_start: "2026-01-01"}
          sources:
            - name: resend
              type: resend
              since: "2026-01-01"
              monthly_fee_usd: "30"
              included_emails: 1000
              overage_usd_per_1000: "0.9"
    given:
      - input: source('ops', 'load_ledger')
        rows:
          - &load {source: resend, raw_table: resend_daily_volume_raw, usage_date: "2026-06-01", scope: all, load_id: a}
          - {<<: *load, usage_date: "2026-06-02"}
      - input: source('billing_raw', 'resend_daily_volume_raw')
        rows:
          - &day
            source: resend
            usage_date: "2026-06-01"
            scope: all
            load_id: a
            line_id: 0
            payload: '{"sent": 1001, "_sent_earlier": 0, "_cycle_start": "2026-06-01", "_cycle_days": 30}'
          - <<: *day
            usage_date: "2026-06-02"
            payload: '{"sent": 999, "_sent_earlier": 1001, "_cycle_start": "2026-06-01", "_cycle_days": 30}'
    expect:
      rows:
        - {usage_date: "2026-06-01", charge_category: fee, cost: 1}
        - {usage_date: "2026-06-01", charge_category: usage, cost: "0.9"}
        - {usage_date: "2026-06-02", charge_category: fee, cost: 1}
        - {usage_date: "2026-06-02", charge_category: usage, cost: 0}
