sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: bigquery_jobs_runs_raw
        description: "Finished query jobs, counted by hour, shape, owner and how they were charged. The SQL has no literals."
      - name: bigquery_jobs_layouts_raw
        description: "How the tables that queries read are partitioned and clustered, as seen on each day."
