sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: focus_cost_and_usage_raw
        description: "Rows of FOCUS files. `cost` is BilledCost, in `currency`."
