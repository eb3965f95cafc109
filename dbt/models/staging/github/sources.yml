sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: github_usage_items_raw
        description: "GitHub's usage lines, gross and net."
      - name: github_plan_seats_raw
        description: The account's plan and seats on each day.
