sources:
  - name: billing_raw
    description: "{{ doc('billing_raw') }}"
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}billing_raw"
    tables:
      - name: cloudflare_invoice_line_items_raw
        description: Cloudflare's priced usage rows.
      - name: cloudflare_subscription_fees_raw
        description: The paid subscriptions of each day.
