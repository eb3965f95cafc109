sources:
  - name: billing_raw
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: railway_usage_raw
      - name: railway_cycles_raw
      - name: railway_agent_usage_raw
