-- One row per day and unit metric. A line item can count in many metrics, but only the first drives it to merchants.
with matched as (
    select
        usage_date,
        concat(
            {%- for metric in cost_drivers() %}
            case when {{ metric.cost_sql }} then 'y' else 'n' end{{ ',' if not loop.last }}
            {%- endfor %}
        ) as matches,
        sum(cost_usd) as cost_usd,
        sum(case when cost_basis = 'estimated' then cost_usd else 0 end) as estimated_cost_usd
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
        usage_date, matches, cost_usd, estimated_cost_usd,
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
    sum(cost_usd) as cost_usd,
    sum(estimated_cost_usd) as estimated_cost_usd,
    sum(case when driver = position then cost_usd else 0 end) as driven_cost_usd,
    sum(case when driver = position then estimated_cost_usd else 0 end) as driven_estimated_usd
from driven
cross join metrics
where substr(matches, position, 1) = 'y'
group by usage_date, metric
