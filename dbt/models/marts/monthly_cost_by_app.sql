-- One row per day and app: the month so far.
with days as (
    select day as as_of_date, {{ month_start('day') }} as month_start from {{ window_days() }} as window_days
),

costs as (
    select days.as_of_date, daily.app, {{ cost_sums('daily_cost_by_app_env_vendor') }}
    from {{ ref('daily_cost_by_app_env_vendor') }} as daily
    inner join days on days.month_start = {{ month_start('daily.usage_date') }}
    where {{ in_window('daily.usage_date', days_before=30) }} and daily.usage_date <= days.as_of_date
    group by days.as_of_date, daily.app
),

gaps as (
    select distinct days.as_of_date
    from {{ ref('vendor_days') }} as vendor_days
    inner join days on days.month_start = {{ month_start('vendor_days.usage_date') }}
    where vendor_days.usage_date <= days.as_of_date and not (vendor_days.is_complete and vendor_days.has_apps)
)

select
    costs.as_of_date,
    {{ month_text('costs.as_of_date') }} as month,
    costs.app, {{ measures('daily_cost_by_app_env_vendor') | join(', ') }},
    gaps.as_of_date is null as is_complete
from costs
left join gaps on costs.as_of_date = gaps.as_of_date
