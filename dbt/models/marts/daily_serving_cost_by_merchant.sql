-- One row per day, driver and merchant, shared as in `daily_cost_by_merchant`. Overhead is shared with nobody.
{{ config(enabled=staging_models('revenue') | length > 0) }}
{% set amounts = ['underlying_cost_usd', 'estimated_underlying_usd'] %}

with shares as (
    {{ merchant_shares() }}
),

costs as (
    select
        usage_date, metric,
        {% for name in amounts %}
        sum({{ name }}) as {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from {{ ref('daily_serving_costs') }}
    where {{ in_window('usage_date') }}
    group by usage_date, metric
)

select
    costs.usage_date,
    costs.metric,
    case when costs.metric = 'not serving' then 'overhead' else {{ margin_merchant() }} end as merchant_id,
    {% for name in amounts %}
    {{ merchants_part(name) }} as {{ name }},
    {% endfor %}
    weight as events,
    total_weight as all_events
from costs
left join shares on costs.usage_date = shares.usage_date and costs.metric = shares.metric
where underlying_cost_usd != 0 or estimated_underlying_usd != 0
