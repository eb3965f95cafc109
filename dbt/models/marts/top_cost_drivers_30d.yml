models:
  - name: top_cost_drivers_30d
    description: Services ranked by their cost over 30 days, beside the 30 days before.
    config:
      meta: {day: as_of_date, cluster_by: [cost_rank]}
    columns:
      - {name: as_of_date, data_type: date, description: "Pick one date, and never sum across them."}
      - {name: cost_rank, data_type: int64}
      - {name: vendor, data_type: string}
      - {name: service, data_type: string}
      - {name: env, data_type: string}
      - {name: app, data_type: string}
      - {name: gross_cost_usd, data_type: numeric, description: Before credits.}
      - {name: cost_usd, data_type: numeric, description: Net of credits.}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
      - {name: share, data_type: numeric, description: Of all net cost in the 30 days.}
      - {name: previous_cost_usd, data_type: numeric, description: "Null when the vendor, or for a fee its fees, is not known for all of the 30 days before."}
      - {name: change_usd, data_type: numeric, description: "Over the days that are whole in both periods. Null when the vendor is missing any but the last three."}
      - {name: is_complete, data_type: bool, description: The vendor has delivered all 30 days.}
