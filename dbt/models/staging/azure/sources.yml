sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: azure_cost_and_usage_raw
        description: "Rows of Azure's exports, in FOCUS's terms. `cost` is billed and `effective_cost` amortized, in `currency`."
