models:
  - name: fact_cost_line_items
    description: One row per billable cost event, from every source, in dollars. What two sources both deliver is here once.
    config:
      meta: {day: usage_date, cluster_by: [vendor, project, service]}
    data_tests:
      - holds_every_staged_row: {name: every_staged_row_is_kept_and_has_a_currency_rate}
    columns:
      - {name: line_item_id, data_type: string, description: "Source, day and the row's key. The same data always gives the same id."}
      - {name: usage_date, data_type: date, description: The UTC day. A charge that spans days is booked on its first.}
      - {name: source, data_type: string, description: The source's name in the settings.}
      - {name: vendor, data_type: string}
      - {name: account, data_type: string}
      - {name: project, data_type: string, description: The vendor's unit below the account.}
      - {name: environment, data_type: string, description: "The vendor's own environment name, where it has one."}
      - {name: service, data_type: string}
      - {name: service_category, data_type: string, description: A FOCUS service category.}
      - {name: sku, data_type: string}
      - {name: resource_id, data_type: string}
      - {name: region, data_type: string}
      - {name: usage_amount, data_type: numeric}
      - {name: usage_unit, data_type: string}
      - {name: usage_start, data_type: timestamp}
      - {name: usage_end, data_type: timestamp}
      - {name: charge_category, data_type: string, description: "usage, fee, tax, credit or adjustment."}
      - {name: gross_cost_usd, data_type: numeric, description: Before credits.}
      - {name: cost_usd, data_type: numeric, description: Net of credits.}
      - {name: currency, data_type: string, description: What the vendor billed in.}
      - {name: cost_basis, data_type: string, description: "billed, or estimated by us."}
      - {name: invoice_month, data_type: string, description: "YYYY-MM, or null if unknown."}
      - {name: labels, data_type: string, description: A flat JSON object.}
      - {name: load_id, data_type: string}
