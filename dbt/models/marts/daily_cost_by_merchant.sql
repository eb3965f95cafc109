-- One row per day and merchant, by its part of the events that drive each cost. The rest is `unallocated`.
{% set amounts = measures('daily_cost_by_merchant') %}
{% set drivers = cost_drivers() | selectattr('drives_cost') | map(attribute='name') | list %}
{% set methods = drivers + ['no events', 'no merchant'] %}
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
        {% for name in amounts if name not in cost_model().differences %}
        {{ merchants_part(driven_name(name)) }} as {{ name }}{{ ',' if not loop.last }}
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
    -- An ordered string_agg would sort once for each merchant, which takes several times as long.
    substr(concat(
        {%- for method in methods | sort(case_sensitive=true) %}
        case when max(method = {{ text(method) }}) then {{ text(', ' ~ method) }} else '' end{{ ',' if not loop.last }}
        {%- endfor %}
    ), 3) as allocation_method,
    {% for name in amounts %}
    {% call(whole) rounded(name) %}sum({{ whole }}){% endcall %} as {{ name }},
    {% endfor %}
    count(open_days.usage_date) = 0 as is_complete
from parts
left join open_days on parts.usage_date = open_days.usage_date
group by parts.usage_date, merchant_id
