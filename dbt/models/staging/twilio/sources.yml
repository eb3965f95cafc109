sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: twilio_usage_records_raw
        description: "Twilio's daily total, and the categories that split it."
