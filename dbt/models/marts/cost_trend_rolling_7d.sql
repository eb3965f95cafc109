-- One row per day and vendor. Averages count only whole days, so a late or dead source is not a saving.
with aged as (
    select
        days.day as as_of_date, daily.vendor, daily.is_complete,
        daily.gross_cost_usd, daily.cost_usd, daily.estimated_cost_usd,
        {{ days_from('daily.usage_date', 'days.day') }} as age
    from {{ ref('daily_cost_by_vendor') }} as daily
    cross join {{ window_days() }} as days
    where {{ in_window('daily.usage_date', days_before=13) }}
),

weeks as (
    select
        as_of_date,
        vendor,
        sum(case when age < 7 then gross_cost_usd end) as gross_cost_usd,
        sum(case when age < 7 then cost_usd end) as cost_usd,
        sum(case when age < 7 then estimated_cost_usd end) as estimated_cost_usd,
        sum(case when age < 7 and is_complete then cost_usd end) as complete_usd,
        count(case when age < 7 and is_complete then 1 end) as complete_days,
        sum(case when age >= 7 and is_complete then cost_usd end) as previous_usd,
        count(case when age >= 7 and is_complete then 1 end) as previous_days
    from aged
    where age between 0 and 13
    group by as_of_date, vendor
)

select
    as_of_date, vendor, gross_cost_usd, cost_usd, estimated_cost_usd, complete_days,
    {{ divide('complete_usd', 'complete_days') }} as daily_average_usd,
    {{ divide('previous_usd', 'previous_days') }} as previous_daily_average_usd,
    complete_days = 7 as is_complete
from weeks
