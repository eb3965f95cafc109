-- One row per day and expected feed. A missing day costs an unknown amount; a delivered, empty one costs $0.
-- depends_on: {{ ref('daily_cost_detail') }}
with costs as (
    select usage_date, source, vendor, {{ cost_sums('daily_source_status') }}
    from {{ ref('daily_cost_by_app_service') }}
    where {{ in_window('usage_date') }}
    group by usage_date, source, vendor
),

splits as (
    {% if build_input('rules') | selectattr('attribution_method', 'eq', 'event_split') | list %}
    select usage_date, source, vendor, max(attribution_method) as split
    from {{ ref('daily_cost_detail') }}
    where {{ in_window('usage_date') }} and attribution_method in ('event_split', 'no_events')
    group by usage_date, source, vendor
    {% else %}
    {{ literal_rows([], {'usage_date': 'date', 'source': 'string', 'vendor': 'string', 'split': 'string'}) }}
    {% endif %}
),

-- The fixed fees that can stand in for a vendor's own. Their table is opened only if some source lacks fees.
typed as (
    {% set fees = committed_rows('fixed_fees_days_raw') if 'stg_fixed_fees' in staging_models('cost') %}
    {% set limited = build_input('feeds') | selectattr('fees_from') %}
    {% if fees and limited | selectattr('fees_from', 'gt', window_bounds()[0]) | list %}
    select
        days.day as usage_date, {{ payload_text('vendor') }} as vendor,
        count({{ payload_text('to') }}) > 0 as has_end
    from {{ fees }} as committed
    cross join {{ window_days() }} as days
    where
        {{ payload_text('is_extra') }} is null and days.day >= committed.usage_date
        and days.day < coalesce(
            cast({{ payload_text('prepaid_until') }} as date), {{ plus_days('committed.usage_date', 1) }}
        )
    group by 1, 2
    {% else %}
    {{ literal_rows([], {'usage_date': 'date', 'vendor': 'string', 'has_end': 'bool'}) }}
    {% endif %}
)

select
    days.usage_date, days.source, days.vendor, days.role, days.status,
    {% for name in measures('daily_source_status') %}
    case when days.role = 'cost' and days.status != 'missing' then coalesce(costs.{{ name }}, 0) end as {{ name }},
    {% endfor %}
    -- Once a vendor reports its fees, a fixed fee with no last day must be for something else.
    case
        when days.has_fees then 'reported'
        when typed.has_end or (typed.vendor is not null and days.fees_from = date '9999-12-31') then 'typed'
        else 'unknown'
    end as fees,
    splits.split
from {{ ref('source_days') }} as days
left join costs on days.usage_date = costs.usage_date and days.source = costs.source and days.vendor = costs.vendor
left join splits on days.usage_date = splits.usage_date and days.source = splits.source and days.vendor = splits.vendor
left join typed on days.usage_date = typed.usage_date and days.vendor = typed.vendor
where {{ in_window('days.usage_date') }}
