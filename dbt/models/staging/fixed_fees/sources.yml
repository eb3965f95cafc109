sources:
  - name: billing_raw
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: fixed_fees_days_raw
