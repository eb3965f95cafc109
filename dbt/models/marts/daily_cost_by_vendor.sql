-- One row per day and vendor. Credits are negative, so cost_usd is net spend.
with costs as (
    select usage_date, vendor, {{ cost_sums('daily_cost_by_vendor') }}
    from {{ ref('daily_cost_by_app_service') }}
    where {{ in_window('usage_date') }}
    group by usage_date, vendor
),

delivered as (
    select usage_date, vendor, is_complete
    from {{ ref('vendor_days') }}
    where {{ in_window('usage_date') }} and has_data
)

select
    coalesce(costs.usage_date, delivered.usage_date) as usage_date,
    coalesce(costs.vendor, delivered.vendor) as vendor,
    {% for name in measures('daily_cost_by_vendor') %}
    coalesce(costs.{{ name }}, 0) as {{ name }},
    {% endfor %}
    coalesce(delivered.is_complete, false) as is_complete
from costs
full outer join delivered on costs.usage_date = delivered.usage_date and costs.vendor = delivered.vendor
