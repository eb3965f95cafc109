-- One row per billable cost event, from every source, in dollars. What two sources both deliver is here once.
-- depends_on: {{ ref('service_categories') }}
{% if staged_costs(by_ref=true) %}
{% set copied = dimensions('fact_cost_line_items', ['line_item_id', 'source', 'service', 'service_category']) %}
{% set amounts = measures('fact_cost_line_items') %}
with staged as (
    {% for staging in staged_costs(by_ref=true) %}
    select
        source, usage_date, line_key, service, service_category, {{ copied | join(', ') }},
        {% for name in amounts %}
        {{ staged_name(name) }},
        {% endfor %}
        usage_amount, usage_start, usage_end, units_per_usd, labels
    from {{ staging }}
    where {{ in_window('usage_date') }}
    {% if not loop.last %}union all{% endif %}
    {% endfor %}
)

select
    concat(staged.source, ':', cast(usage_date as string), ':', line_key) as line_item_id,
    usage_date, {{ booked_source('staged') }} as source,
    staged.{{ copied | join(', staged.') }},
    coalesce(staged.service, 'Unknown') as service,
    coalesce(
        by_service.service_category, staged.service_category, by_vendor.service_category, 'Other'
    ) as service_category,
    usage_amount, usage_start, usage_end,
    {% for name in amounts %}
    {{ in_usd(staged_name(name)) }} as {{ name }},
    {% endfor %}
    coalesce(labels, '{}') as labels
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
