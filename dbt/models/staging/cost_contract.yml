# Every cost source is staged to the same columns. Vendor knowledge ends here.
sources:
  - name: ops
    description: What the pipeline records about its own work.
    schema: "{{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}ops"
    tables:
      - name: load_ledger
        description: "The commit log of the raw tables: the newest row for a source, table, day and scope names its load."
      - name: duplicate_costs
        description: "The rows that the facts leave out, or book to another source, because that one has them too."

models:
  - name: stg_gcp
    description: The Google Cloud billing export as line items.
    data_tests: &line_item_grain
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [source, usage_date, line_key]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [source, usage_date, line_key]}
    columns: &line_item
      - {name: source, data_type: string, description: "{{ doc('source') }}"}
      - {name: usage_date, data_type: date, description: "{{ doc('usage_date') }}"}
      - {name: load_id, data_type: string, description: "{{ doc('load_id') }}"}
      - {name: line_key, data_type: string, description: Unique within the source and day.}
      - {name: vendor, data_type: string, description: "{{ doc('vendor') }}"}
      - {name: account, data_type: string, description: "{{ doc('account') }}"}
      - {name: project, data_type: string, description: "{{ doc('project') }}"}
      - {name: environment, data_type: string, description: "{{ doc('environment') }}"}
      - {name: service, data_type: string, description: "{{ doc('vendor_service') }}"}
      - {name: service_category, data_type: string, description: Only where the vendor gives a FOCUS category.}
      - {name: sku, data_type: string, description: "{{ doc('sku') }}"}
      - {name: resource_id, data_type: string, description: "{{ doc('resource_id') }}"}
      - {name: region, data_type: string, description: "{{ doc('region') }}"}
      - name: usage_amount
        data_type: &numeric "{{ 'numeric' if target.type == 'bigquery' else 'decimal(38, 9)' }}"
        description: "{{ doc('usage_amount') }}"
      - {name: usage_unit, data_type: string, description: "{{ doc('usage_unit') }}"}
      - {name: usage_start, data_type: timestamp, description: "{{ doc('usage_start') }}"}
      - {name: usage_end, data_type: timestamp, description: "{{ doc('usage_end') }}"}
      - {name: charge_category, data_type: string, description: "{{ doc('charge_category') }}"}
      - {name: charge_frequency, data_type: string, description: "{{ doc('charge_frequency') }}"}
      - {name: commitment_id, data_type: string, description: "{{ doc('commitment_id') }}"}
      - {name: gross_cost, data_type: *numeric, description: "Before credits, in `currency`."}
      - {name: cost, data_type: *numeric, description: "Net, in `currency`."}
      - {name: amortized_cost, data_type: *numeric, description: "Net, after the vendor's own amortization, in `currency`."}
      - {name: promotional_credit, data_type: *numeric, description: "The grants within `amortized_cost`, as a negative amount."}
      - {name: allowance, data_type: *numeric, description: "Discounts that run out or grow within each month, as a negative amount."}
      - {name: list_cost, data_type: *numeric, description: "At list price, in `currency`."}
      - {name: prepaid_until, data_type: date, description: "Has `amortized_cost` spread over the days from `usage_date` to the day before this."}
      - {name: currency, data_type: string, description: "{{ doc('currency') }}"}
      - {name: units_per_usd, data_type: *numeric, description: "The row's own exchange rate, if it has one."}
      - {name: cost_basis, data_type: string, description: "{{ doc('cost_basis') }}"}
      - {name: invoice_month, data_type: string, description: "{{ doc('invoice_month') }}"}
      - {name: labels, data_type: string, description: "{{ doc('labels') }}"}
      - {name: project_labels, data_type: string, description: "{{ doc('project_labels') }}"}
  - name: stg_focus
    description: FOCUS files as line items.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_aws
    description: AWS's exports as line items.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_azure
    description: Azure's exports as line items.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_cloudflare
    description: Cloudflare usage and subscription fees as line items.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_anthropic
    description: Anthropic's cost report as line items.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_openai
    description: OpenAI's cost report as line items.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_datadog
    description: What each day added to Datadog's running totals.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_twilio
    description: Twilio's daily total, split by category.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_railway
    description: Railway usage at list prices, and its plan minimum.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_resend
    description: Resend volume priced by the configured plan.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_github
    description: GitHub's usage report as line items.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_fixed_fees
    description: Fees from the settings, spread over each month.
    data_tests: *line_item_grain
    columns: *line_item
  - name: stg_sheet
    description: A sheet's bills or usage as line items.
    data_tests: *line_item_grain
    columns: *line_item
