sources:
  - name: billing_raw
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: bigquery_jobs_runs_raw
      - name: bigquery_jobs_layouts_raw
