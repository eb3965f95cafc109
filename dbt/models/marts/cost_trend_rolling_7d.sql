-- One row per day and vendor. Averages count only whole days, so a late or dead source is not a saving.
{% set amounts = measures('daily_cost_by_vendor') %}
with aged as (
    select
        days.day as as_of_date, daily.vendor, daily.is_complete,
        {{ amounts | join(', ') }},
        {{ days_from('daily.usage_date', 'days.day') }} as age
    from {{ ref('daily_cost_by_vendor') }} as daily
    cross join {{ window_days() }} as days
    where {{ in_window('daily.usage_date', days_before=13) }}
),

weeks as (
    select
        as_of_date,
        vendor,
        {% for name in amounts %}
            sum(case when age < 7 then {{ name }} end) as {{ name }},
        {% endfor %}
        sum(case when age < 7 and is_complete then cost_usd end) as complete_usd,
        sum(case when age < 7 and is_complete then underlying_cost_usd end) as complete_underlying_usd,
        count(case when age < 7 and is_complete then 1 end) as complete_days,
        sum(case when age >= 7 and is_complete then cost_usd end) as previous_usd,
        sum(case when age >= 7 and is_complete then underlying_cost_usd end) as previous_underlying_usd,
        count(case when age >= 7 and is_complete then 1 end) as previous_days
    from aged
    where age between 0 and 13
    group by as_of_date, vendor
)

select
    as_of_date, vendor, {{ amounts | join(', ') }}, complete_days,
    {{ divide('complete_usd', 'complete_days') }} as daily_average_usd,
    {{ divide('previous_usd', 'previous_days') }} as previous_daily_average_usd,
    {{ divide('complete_underlying_usd', 'complete_days') }} as underlying_daily_average_usd,
    {{ divide('previous_underlying_usd', 'previous_days') }} as previous_underlying_daily_average_usd,
    complete_days = 7 as is_complete
from weeks
