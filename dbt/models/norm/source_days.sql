-- One row per day on which we expect a vendor within a source, over the window and the two months before.
{{ config(materialized='ephemeral') }}

with feeds as (
    {{ literal_rows(
        build_input('feeds'),
        {
            'source': 'string', 'vendor': 'string', 'role': 'string',
            'first_day': 'date', 'last_day': 'date', 'fees_from': 'date'
        }
    ) }}
),

delivered as (
    select
        source, vendor, usage_date,
        max(case when is_final and scope not like 'awaited:%' then 1 else 0 end) as final_loads
    from {{ current_loads(days_before=62) }} as loads
    where proves_day
    group by source, vendor, usage_date
    -- Such a scope stands for a billing account that has yet to deliver the day.
    having count(case when scope like 'awaited:%' and not is_final then 1 end) = 0
)

select
    days.day as usage_date, feeds.source, feeds.vendor, feeds.role,
    case delivered.final_loads when 1 then 'final' when 0 then 'unfinished' else 'missing' end as status,
    days.day >= coalesce(feeds.fees_from, days.day) as has_fees
from {{ window_days(days_before=62) }} as days
cross join feeds
left join delivered
    on feeds.source = delivered.source and feeds.vendor = delivered.vendor and days.day = delivered.usage_date
where days.day >= feeds.first_day and days.day <= coalesce(feeds.last_day, days.day)
