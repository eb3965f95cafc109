-- One row per day and vendor of cost: `daily_source_status` across its sources, for the window and two months before.
{{ config(materialized='ephemeral') }}

with built as (
    select usage_date, source, vendor, status, fees, split
    from {{ ref('daily_source_status') }}
    where {{ in_window('usage_date', days_before=62) }}
),

-- A day that was never built has no row in the mart, and no cost in any other.
statuses as (
    select
        days.usage_date, days.source, days.vendor, days.role,
        coalesce(built.status, 'missing') as status,
        coalesce(built.fees, 'reported') as fees,
        built.split,
        min(case when days.role = 'events' then coalesce(built.status = 'final', false) end)
            over (partition by days.usage_date) as has_events
    from {{ expected_days(days_before=62) }} as days
    left join built on days.usage_date = built.usage_date and days.source = built.source and days.vendor = built.vendor
)

select
    usage_date,
    vendor,
    count(case when status != 'missing' then 1 end) > 0 as has_data,
    count(case when status = 'missing' then 1 end) = 0 as is_delivered,
    count(case when status != 'final' then 1 end) = 0 as is_final,
    count(case when not {{ day_is_complete() }} then 1 end) = 0 as is_complete,
    count(case when fees != 'reported' then 1 end) = 0 as has_fees,
    count(case when split is not null and not has_events then 1 end) = 0 as has_apps,
    count(case when split = 'no_events' then 1 end) = 0 as is_split
from statuses
where role = 'cost'
group by usage_date, vendor
