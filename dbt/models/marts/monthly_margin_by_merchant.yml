models:
  - name: monthly_margin_by_merchant
    description: >-
      Month-to-date revenue, cost of serving and gross margin, over the days on which cost, events and revenue are all
      final. Only with `[revenue]`.
    config:
      meta: {day: as_of_date, cluster_by: [merchant_id]}
    data_tests:
      - keeps_the_month:
          name: monthly_margin_by_merchant_keeps_the_total
          description: Merchants, the unallocated line and overhead sum to the month's underlying cost so far.
          arguments: {upstream: ref('daily_cost_by_app_service')}
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [as_of_date, merchant_id]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [as_of_date, merchant_id]}
    columns:
      - {name: as_of_date, data_type: date, description: "{{ doc('as_of_date') }}"}
      - {name: month, data_type: string, description: "{{ doc('month') }}"}
      - name: merchant_id
        data_type: string
        description: "`unallocated` holds revenue and cost of serving that have no merchant, and `overhead` all other cost."
      - {name: revenue_usd, data_type: numeric, description: "Without tax, less refunds. Null, for unknown, without an invoice or a refund."}
      - {name: underlying_cost_usd, data_type: numeric, description: "The cost of serving. Null without events, or if no day is delivered whole."}
      - {name: estimated_underlying_usd, data_type: numeric, description: "{{ doc('estimated_underlying_usd') }}"}
      - {name: margin_usd, data_type: numeric, description: "Revenue less cost. Null if either is unknown, no day is counted, or the merchant has only refunds. It lacks any bill that a sheet awaits."}
      - {name: is_partly_invoiced, data_type: bool, description: "Its service periods miss the first day counted, the last, or more than one between."}
      - {name: unspread_revenue_usd, data_type: numeric, description: "The invoices in revenue_usd that have no service period, and count whole on one day."}
      - {name: uncounted_revenue_usd, data_type: numeric, description: The known revenue of the days that are left out.}
      - {name: uncounted_cost_usd, data_type: numeric, description: "Their cost so far. With underlying_cost_usd it sums to the bill."}
      - {name: days_counted, data_type: int64, description: "Days of the month whose cost, events and revenue are all final."}
      - {name: days_elapsed, data_type: int64, description: Days of the month through as_of_date.}
      - {name: is_complete, data_type: bool, description: Every day so far is counted and complete.}
      - {name: is_counted, data_type: bool, description: as_of_date itself is counted.}
      - {name: has_revenue, data_type: bool, description: The exports of revenue cover as_of_date itself.}
