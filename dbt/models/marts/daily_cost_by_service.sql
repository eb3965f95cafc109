-- One row per day, vendor and service.
select usage_date, vendor, service, service_category, {{ cost_sums() }}
from {{ ref('daily_cost_by_app_service') }}
where {{ in_window('usage_date') }}
group by usage_date, vendor, service, service_category
