-- One row per day, vendor, project, service and resource.
select
    {{ grain('daily_cost_by_resource') }},
    {{ cost_sums('daily_cost_by_resource') }}
from {{ ref('daily_cost_detail') }}
where {{ in_window('usage_date') }}
group by {{ grain('daily_cost_by_resource') }}
