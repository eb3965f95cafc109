-- One row per day and expected feed. A missing day costs an unknown amount; a delivered, empty one costs $0.
with costs as (
    select usage_date, source, vendor, sum(cost_usd) as cost_usd
    from {{ ref('daily_cost_by_app_service') }}
    where {{ in_window('usage_date') }}
    group by usage_date, source, vendor
)

select
    days.usage_date, days.source, days.vendor, days.role, days.status,
    case when days.role = 'cost' and days.status != 'missing' then coalesce(costs.cost_usd, 0) end as cost_usd
from {{ ref('source_days') }} as days
left join costs on days.usage_date = costs.usage_date and days.source = costs.source and days.vendor = costs.vendor
where {{ in_window('days.usage_date') }}
