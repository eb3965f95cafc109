models:
  - name: monthly_unit_costs
    description: Month-to-date cost per event, merchant or user, over the days whose cost and events are both final.
    config:
      meta: {day: as_of_date, cluster_by: [metric]}
    columns:
      - {name: as_of_date, data_type: date, description: "Pick one date, and never sum across them."}
      - {name: month, data_type: string}
      - {name: metric, data_type: string}
      - {name: per, data_type: string, description: "event, merchant_id or user_id."}
      - {name: cost_usd, data_type: numeric, description: "Net, over the days counted. Null when there are none."}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
      - {name: units, data_type: int64, description: Merchants and users are distinct over the days counted.}
      - {name: cost_per_unit_usd, data_type: numeric, description: Null without units.}
      - {name: days_counted, data_type: int64}
      - {name: days_elapsed, data_type: int64, description: Days of the month through as_of_date.}
      - {name: is_complete, data_type: bool, description: Every day so far is counted and complete.}
