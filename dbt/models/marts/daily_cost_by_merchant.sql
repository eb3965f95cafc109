-- One row per day and merchant, by its part of the events that drive each cost. The rest is `unallocated`.
{% set amounts = measures('daily_cost_by_merchant') %}
with shares as (
    {{ merchant_shares() }}
),

parts as (
    select
        costs.usage_date,
        {{ shown_merchant() }} as merchant_id,
        case
            when weight is null then 'no events' when merchant_id is null then 'no merchant' else costs.metric
        end as method,
        {% for name in amounts %}
        case
            when weight is null then {{ driven_name(name) }}
            else {% call(whole) rounded(name) %}
                {{ part_of(driven_name(whole), 'weight_before', 'weight', 'total_weight') }}
            {% endcall %}
        end as {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from {{ ref('daily_metric_costs') }} as costs
    left join shares on costs.usage_date = shares.usage_date and costs.metric = shares.metric
    where
        {{ in_window('costs.usage_date') }}
        and (
            {% for name in amounts %}
            {{ 'or' if not loop.first }} {{ driven_name(name) }} != 0
            {% endfor %}
        )
),

open_days as (
    select distinct usage_date from {{ ref('daily_source_status') }}
    where {{ in_window('usage_date') }} and not {{ day_is_complete() }}
)

select
    parts.usage_date,
    merchant_id,
    string_agg(distinct method, ', ' order by method) as allocation_method,
    {{ cost_sums('daily_cost_by_merchant') }},
    count(open_days.usage_date) = 0 as is_complete
from parts
left join open_days on parts.usage_date = open_days.usage_date
group by parts.usage_date, merchant_id
