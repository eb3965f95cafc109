models:
  - name: daily_source_status
    description: Whether each source has delivered each day, and what that day cost.
    config:
      meta: {day: usage_date, cluster_by: [source, vendor]}
    columns:
      - {name: usage_date, data_type: date}
      - {name: source, data_type: string}
      - {name: vendor, data_type: string}
      - {name: role, data_type: string}
      - {name: status, data_type: string, description: "final, unfinished or missing."}
      - {name: cost_usd, data_type: numeric, description: "Null for a missing day, and for events."}
      - name: fees
        data_type: string
        description: "The vendor's plan fees: reported, typed into the settings, or unknown and so not in cost_usd."
