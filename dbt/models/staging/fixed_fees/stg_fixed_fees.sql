-- One row per fee and day. A month's days sum to the monthly amount exactly.
with fees as (
    select
        source, usage_date, load_id,
        concat(scope, '-', cast(line_id as string)) as line_key,
        {{ json_text('payload', 'vendor') }} as vendor,
        {{ json_text('payload', 'service') }} as service,
        {{ as_numeric(json_text('payload', 'monthly_usd')) }} as monthly_usd,
        cast({{ json_text('payload', 'day_of_month') }} as int64) - 1 as days_before,
        cast({{ json_text('payload', 'days_in_month') }} as int64) as days_in_month
    from {{ committed_rows('fixed_fees_days_raw') }} as committed
)

select
    {{ line_item(
        vendor='vendor',
        service='service',
        charge_category="'fee'",
        cost=part_of('monthly_usd', 'days_before', 1, 'days_in_month'),
        cost_basis="'estimated'",
        invoice_month=month_text('usage_date'),
        line_key='line_key',
    ) }}
from fees
