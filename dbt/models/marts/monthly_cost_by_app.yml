models:
  - name: monthly_cost_by_app
    description: Month-to-date cost by app, as it stands on each day.
    config:
      meta: {day: as_of_date, cluster_by: [app]}
    columns:
      - {name: as_of_date, data_type: date, description: "Pick one date, and never sum across them."}
      - {name: month, data_type: string}
      - {name: app, data_type: string}
      - {name: gross_cost_usd, data_type: numeric, description: Before credits.}
      - {name: cost_usd, data_type: numeric, description: Net of credits.}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
      - {name: is_complete, data_type: bool, description: Every cost source has delivered every day so far.}
