-- One row per day, vendor, project, service and resource.
select usage_date, vendor, project, service, resource_id, {{ cost_sums() }}
from {{ ref('daily_cost_detail') }}
where {{ in_window('usage_date') }}
group by usage_date, vendor, project, service, resource_id
