-- One row per day, resource, SKU and target. The only mart of cost that reads the fact; the rest roll it up.
select
    usage_date, source, vendor, env, app, project, service, vendor_service, service_category, sku, resource_id,
    charge_category, cost_basis, currency, invoice_month, attribution_method, usage_unit,
    sum(usage_amount) as usage_amount,
    sum(gross_cost_usd) as gross_cost_usd,
    sum(cost_usd) as cost_usd,
    sum(case when cost_basis = 'estimated' then cost_usd else 0 end) as estimated_cost_usd,
    sum(abs(gross_cost_usd)) as absolute_gross_usd
from {{ ref('fact_cost_attributed') }}
where {{ in_window('usage_date') }}
group by
    usage_date, source, vendor, env, app, project, service, vendor_service, service_category, sku, resource_id,
    charge_category, cost_basis, currency, invoice_month, attribution_method, usage_unit
