-- One row per day, source, target, service and kind of charge.
select
    {{ grain('daily_cost_by_app_service') }},
    {{ cost_sums('daily_cost_by_app_service') }}
from {{ ref('daily_cost_detail') }}
where {{ in_window('usage_date') }}
group by {{ grain('daily_cost_by_app_service') }}
