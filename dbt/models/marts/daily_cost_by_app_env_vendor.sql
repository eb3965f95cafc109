-- One row per day, app, environment and vendor.
select
    {{ grain('daily_cost_by_app_env_vendor') }},
    {{ cost_sums('daily_cost_by_app_env_vendor') }}
from {{ ref('daily_cost_by_app_service') }}
where {{ in_window('usage_date') }}
group by {{ grain('daily_cost_by_app_env_vendor') }}
