-- One row per day, vendor and service.
select
    {{ grain('daily_cost_by_service') }},
    {{ cost_sums('daily_cost_by_service') }}
from {{ ref('daily_cost_by_app_service') }}
where {{ in_window('usage_date') }}
group by {{ grain('daily_cost_by_service') }}
