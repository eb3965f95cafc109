# Every cost source is staged to the same columns. Vendor knowledge ends here.
sources:
  - name: ops
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}ops"
    tables:
      - name: load_ledger
      - name: duplicate_costs

models:
  - name: stg_gcp
    description: The Google Cloud billing export as line items.
    columns: &line_item
      - {name: source, data_type: string}
      - {name: usage_date, data_type: date}
      - {name: load_id, data_type: string}
      - {name: line_key, data_type: string, description: Unique within the source and day.}
      - {name: vendor, data_type: string}
      - {name: account, data_type: string}
      - {name: project, data_type: string}
      - {name: environment, data_type: string}
      - {name: service, data_type: string}
      - {name: service_category, data_type: string, description: Only where the vendor gives a FOCUS category.}
      - {name: sku, data_type: string}
      - {name: resource_id, data_type: string}
      - {name: region, data_type: string}
      - name: usage_amount
        data_type: &numeric "{{ 'numeric' if target.type == 'bigquery' else 'decimal(38, 9)' }}"
      - {name: usage_unit, data_type: string}
      - {name: usage_start, data_type: timestamp}
      - {name: usage_end, data_type: timestamp}
      - {name: charge_category, data_type: string}
      - {name: gross_cost, data_type: *numeric, description: "Before credits, in `currency`."}
      - {name: cost, data_type: *numeric, description: "Net, in `currency`."}
      - {name: currency, data_type: string}
      - {name: units_per_usd, data_type: *numeric, description: "The row's own exchange rate, if it has one."}
      - {name: cost_basis, data_type: string}
      - {name: invoice_month, data_type: string}
      - {name: labels, data_type: string, description: A flat JSON object.}
  - {name: stg_focus, description: FOCUS files as line items., columns: *line_item}
  - {name: stg_cloudflare, description: Cloudflare usage and subscription fees as line items., columns: *line_item}
  - {name: stg_anthropic, description: Anthropic's cost report as line items., columns: *line_item}
  - {name: stg_railway, description: "Railway usage at list prices, and its plan minimum.", columns: *line_item}
  - {name: stg_resend, description: Resend volume priced by the configured plan., columns: *line_item}
  - {name: stg_github, description: GitHub's usage report as line items., columns: *line_item}
  - {name: stg_fixed_fees, description: "Fees from the settings, spread over each month.", columns: *line_item}
