-- One row per billable cost event, from every source, in dollars. What two sources both deliver is here once.
{% if staging_models('cost') %}
with staged as (
    {% for staging in staging_models('cost') %}
    select
        source, usage_date, load_id, line_key, vendor, account, project, environment, service, service_category,
        sku, resource_id, region, usage_amount, usage_unit, usage_start, usage_end, charge_category,
        gross_cost, cost, currency, units_per_usd, cost_basis, invoice_month, labels
    from {{ ref(staging) }}
    where {{ in_window('usage_date') }}
    {% if not loop.last %}union all{% endif %}
    {% endfor %}
)

select
    concat(staged.source, ':', cast(usage_date as string), ':', line_key) as line_item_id,
    usage_date, {{ booked_source('staged') }} as source, staged.vendor, account, project, environment,
    coalesce(staged.service, 'Unknown') as service,
    coalesce(
        by_service.service_category, staged.service_category, by_vendor.service_category, 'Other'
    ) as service_category,
    sku, resource_id, region, usage_amount, usage_unit, usage_start, usage_end, charge_category,
    {{ in_usd('gross_cost') }} as gross_cost_usd,
    {{ in_usd('cost') }} as cost_usd,
    currency, cost_basis, invoice_month,
    coalesce(labels, '{}') as labels,
    load_id
from staged
left join {{ ref('service_categories') }} as by_service
    on staged.vendor = by_service.vendor and lower(staged.service) = by_service.service
left join {{ ref('service_categories') }} as by_vendor
    on staged.vendor = by_vendor.vendor and by_vendor.service = '*'
{{ join_bookings('staged') }}
where {{ is_counted('staged') }}
{% else %}
{{ no_rows() }}
{% endif %}
