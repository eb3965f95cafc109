-- One row per day, driver, vendor and service. No metric can be named `not serving`, which holds the overhead.
{{ config(enabled=staging_models('revenue') | length > 0) }}

select
    usage_date,
    case
        when not ({{ margin_input().serving_sql }}) then 'not serving'
        {%- for metric in cost_drivers() if metric.drives_cost %}
        when {{ metric.cost_sql }} then {{ text(metric.name) }}
        {%- endfor %}
    end as metric,
    vendor,
    service,
    sum(underlying_cost_usd) as underlying_cost_usd,
    sum({{ per_line('estimated_underlying_usd') }}) as estimated_underlying_usd
from {{ smallest_cost_table(margin_input().table) }}
where {{ in_window('usage_date') }}
group by 1, 2, 3, 4
