models:
  - name: cost_trend_rolling_7d
    description: Each vendor's cost over 7 days, beside the 7 days before.
    config:
      meta: {day: as_of_date, cluster_by: [vendor]}
    columns:
      - {name: as_of_date, data_type: date, description: "Pick one date, and never sum across them."}
      - {name: vendor, data_type: string}
      - {name: gross_cost_usd, data_type: numeric, description: Before credits.}
      - {name: cost_usd, data_type: numeric, description: Net of credits.}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
      - {name: complete_days, data_type: int64, description: How many of the 7 days the vendor has delivered whole.}
      - {name: daily_average_usd, data_type: numeric, description: "Over those days only, so that a gap is not a saving."}
      - {name: previous_daily_average_usd, data_type: numeric}
      - {name: is_complete, data_type: bool}
