-- One row per day and unit metric. A line item can count in many metrics, but only the first drives it to merchants.
{% set amounts = measures('daily_metric_costs') %}
with matched as (
    select
        usage_date,
        concat(
            {%- for metric in cost_drivers() %}
            case when {{ metric.cost_sql }} then 'y' else 'n' end{{ ',' if not loop.last }}
            {%- endfor %}
        ) as matches,
        {% for name in amounts %}
        sum({{ per_line(name) }}) as {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from {{ smallest_cost_table() }}
    where {{ in_window('usage_date') }}
    group by 1, 2
),

metrics as (
    {% for metric in cost_drivers() %}
    select {{ loop.index }} as position, {{ text(metric.name) }} as metric
    {{ 'union all' if not loop.last }}
    {% endfor %}
),

driven as (
    select
        usage_date, matches, {{ amounts | join(', ') }},
        case
            {%- for metric in cost_drivers() %}{% if metric.drives_cost %}
            when substr(matches, {{ loop.index }}, 1) = 'y' then {{ loop.index }}
            {%- endif %}{% endfor %}
        end as driver
    from matched
)

select
    usage_date,
    metric,
    {% for name in amounts %}
    sum(case when driver = position then {{ name }} else 0 end) as {{ driven_name(name) }},
    {% endfor %}
    {{ cost_sums('daily_metric_costs') }}
from driven
cross join metrics
where substr(matches, position, 1) = 'y'
group by usage_date, metric
