-- One row per day, app, environment and vendor.
select usage_date, app, env, vendor, {{ cost_sums() }}
from {{ ref('daily_cost_by_app_service') }}
where {{ in_window('usage_date') }}
group by usage_date, app, env, vendor
