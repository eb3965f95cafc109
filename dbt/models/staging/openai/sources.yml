sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: openai_costs_raw
        description: "OpenAI's cost rows, in dollars."
