models:
  - name: daily_unit_costs
    description: Cost per event, merchant or user, by day. Empty without `[events]` and `[[unit_metrics]]`.
    config:
      meta: {day: usage_date, cluster_by: [metric]}
    columns:
      - {name: usage_date, data_type: date}
      - {name: metric, data_type: string}
      - {name: per, data_type: string, description: "event, merchant_id or user_id."}
      - {name: cost_usd, data_type: numeric, description: "Net, as far as delivered. Null when none of it is."}
      - {name: estimated_cost_usd, data_type: numeric, description: The part of cost_usd that is our estimate.}
      - {name: units, data_type: int64, description: "0 on a day without such events; null when the day's events are unknown."}
      - {name: cost_per_unit_usd, data_type: numeric, description: Null if a source is missing or there are no units. It still moves until the day is complete.}
      - {name: cost_status, data_type: string, description: "final, unfinished or missing: the worst among the sources that the filter can match."}
      - {name: events_status, data_type: string, description: "final, unfinished or missing."}
      - {name: is_complete, data_type: bool, description: "Both cost and events are final, and no plan fee is unknown."}
