sources:
  - name: billing_raw
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: github_usage_items_raw
      - name: github_plan_seats_raw
