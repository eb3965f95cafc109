-- One row per day and owner.
select costs.usage_date, coalesce(owners.owner, 'nobody') as owner, sum(costs.cost_usd) as cost_usd
from {{ ref('daily_cost_by_vendor') }} as costs
left join {{ ref('vendor_owners') }} as owners on costs.vendor = owners.vendor
where {{ in_window('costs.usage_date') }}
group by 1, 2
