-- One row per invoice line. The ledger names the earlier days whose invoices still run, as it does for prepayments.
{% set columns = ['merchant_id', 'invoice_date', 'period_end', 'amount', 'currency'] %}
with lines as (
    select
        line_id, merchant_id, committed.usage_date as period_start, period_end, amount, currency,
        invoice_date as usage_date, {{ as_numeric('null') }} as units_per_usd
    from {{ committed_rows('revenue_lines_raw', columns, days_before=days_into_month()) }} as committed
    where period_end > date '{{ window_bounds(days_into_month())[0] }}'
)

select period_start, line_id, merchant_id, period_end, {{ as_numeric(in_usd('amount')) }} as revenue_usd
from lines
