-- One row per monthly fee and day, whose month sums to the amount exactly, and one per yearly fee and anniversary.
with fees as (
    select
        source, usage_date, load_id,
        concat(scope, '-', cast(line_id as string)) as line_key,
        {{ payload_text('vendor') }} as vendor,
        {{ payload_text('service') }} as service,
        {{ payload_number('amount', 'monthly_usd') }} as amount,
        {{ payload_text('currency') }} as currency,
        {{ payload_text('renews') }} as renews,
        cast({{ payload_text('prepaid_until') }} as date) as prepaid_until,
        cast({{ payload_text('day_of_month') }} as int64) - 1 as days_before,
        cast({{ payload_text('days_in_month') }} as int64) as days_in_month
    from {{ committed_rows('fixed_fees_days_raw') }} as committed
)

select
    {{ line_item(
        vendor='vendor',
        service='service',
        usage_end='coalesce(prepaid_until, ' ~ plus_days('usage_date', 1) ~ ')',
        charge_category="'fee'",
        charge_frequency="case when renews = 'false' then 'One-Time' else 'Recurring' end",
        cost='case when prepaid_until is null then ' ~ part_of('amount', 'days_before', 1, 'days_in_month')
            ~ ' else amount end',
        prepaid_until='prepaid_until',
        currency="coalesce(currency, 'USD')",
        cost_basis="'estimated'",
        invoice_month=month_text('usage_date'),
        line_key='line_key',
    ) }}
from fees
