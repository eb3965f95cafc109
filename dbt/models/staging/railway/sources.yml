sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: railway_usage_raw
        description: Railway's quantities by service and environment.
      - name: railway_cycles_raw
        description: "Each billing cycle and its plan, on its last day."
      - name: railway_agent_usage_raw
        description: Each day's rise in the cost of Railway's agent.
