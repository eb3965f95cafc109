-- One row per day, source, target, service and kind of charge.
select
    usage_date, source, vendor, env, app, service, service_category,
    charge_category, cost_basis, currency, invoice_month,
    {{ cost_sums() }},
    sum(absolute_gross_usd) as absolute_gross_usd
from {{ ref('daily_cost_detail') }}
where {{ in_window('usage_date') }}
group by
    usage_date, source, vendor, env, app, service, service_category,
    charge_category, cost_basis, currency, invoice_month
