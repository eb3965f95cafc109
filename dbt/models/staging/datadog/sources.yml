sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: datadog_costs_raw
        description: "Datadog's running totals, and what each day added."
