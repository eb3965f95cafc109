-- One row per day and vendor. The share is by absolute gross cost, so that credits cannot hide a gap.
with totals as (
    select
        usage_date,
        vendor,
        {{ cost_sums('unattributed_cost_daily') }},
        sum(case when 'unattributed' in (env, app) then cost_usd else 0 end) as unattributed_cost_usd,
        sum(absolute_gross_usd) as absolute_gross_usd,
        sum(case when 'unattributed' in (env, app) then absolute_gross_usd else 0 end) as unattributed_gross_usd
    from {{ ref('daily_cost_by_app_service') }}
    where {{ in_window('usage_date') }}
    group by usage_date, vendor
)

select
    usage_date, vendor, {{ measures('unattributed_cost_daily') | join(', ') }},
    unattributed_cost_usd, absolute_gross_usd, unattributed_gross_usd,
    {{ divide('unattributed_gross_usd', 'absolute_gross_usd') }} as unattributed_share
from totals
