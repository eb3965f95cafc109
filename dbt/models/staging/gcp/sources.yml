sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: gcp_billing_export_raw
        description: "Rows of the Cloud Billing export. Net cost is `cost` plus `credit_amount`, in `currency`."
