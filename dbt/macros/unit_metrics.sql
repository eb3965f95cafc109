{# `[[unit_metrics]]`, compiled; none without `[events]`. By default one stands in, so that dbt sees every ref. #}
{% macro unit_metrics() %}
    {{ return(build_input('unit_metrics', [{
        'name': 'example', 'per': 'merchant_id', 'cost_sql': 'true', 'events_sql': 'true', 'feeds_sql': 'true',
    }])) }}
{% endmacro %}

{# The metrics, then the driver of the cost that none of them claims. No metric's name can hold a space. #}
{% macro cost_drivers() %}
    {{ return(unit_metrics() + [{
        'name': 'all events', 'per': 'event', 'drives_cost': true,
        'cost_sql': 'true', 'events_sql': 'merchant_id is not null',
    }]) }}
{% endmacro %}

{# Null where the filter found no cost in any measure, since $0 would say that the units are free. #}
{% macro per_unit(amount) -%}
    case
        when cost_usd != 0 or amortized_cost_usd != 0 or underlying_cost_usd != 0 then {{ divide(amount, 'units') }}
    end
{%- endmacro %}

{# Only staging has users. In the fact they would multiply the rows, and be stored a second time. #}
{% macro events_of(metric) %}
    {% set fact = ref('fact_daily_events') %}
    {% set staged = ref('stg_events') if staging_models('events') else fact %}
    {{ return(staged if metric.per == 'user_id' else fact) }}
{% endmacro %}

{# By day, driver and merchant: its events, and what `part_of` needs to share the driver's cost by them. #}
{% macro merchant_shares() -%}
    select
        usage_date, metric, merchant_id, weight,
        sum(weight) over (partition by usage_date, metric order by merchant_id nulls first) - weight as weight_before,
        sum(weight) over (partition by usage_date, metric) as total_weight
    from (
        {%- for driver in cost_drivers() if driver.drives_cost %}
        select usage_date, {{ text(driver.name) }} as metric, merchant_id, cast(sum(events) as int64) as weight
        from {{ ref('fact_daily_events') }}
        where {{ in_window('usage_date') }} and {{ driver.events_sql }}
        group by usage_date, merchant_id
        {{ 'union all' if not loop.last }}
        {%- endfor %}
    ) as driving
{%- endmacro %}

{# A merchant's part of a driver's cost, or all of it on a day without events. Dividing 0 is slow too. #}
{% macro merchants_part(amount) -%}
    case
        when weight is null or {{ amount }} = 0 then {{ amount }}
        else {{ part_of(amount, 'weight_before', 'weight', 'total_weight') }}
    end
{%- endmacro %}

{# `merchant_id` as a mart shows it. No merchant may take the name of a line that is none. #}
{% macro shown_merchant(lines=['unallocated']) -%}
    case
        when merchant_id is null then 'unallocated'
        when merchant_id in ('{{ lines | join("', '") }}') then concat(merchant_id, ' (merchant)')
        else merchant_id
    end
{%- endmacro %}

{# The smallest table with every column that the metrics filter on. All three are refs, so that dbt orders the build. #}
{% macro smallest_cost_table(chosen=none) %}
    {% set tables = {} %}
    {% for name in ['daily_cost_by_app_service', 'daily_cost_detail', 'fact_cost_attributed'] %}
        {% do tables.update({name: summed(ref(name))}) %}
    {% endfor %}
    {{ return(tables[chosen or build_input('metric_table', 'daily_cost_by_app_service')]) }}
{% endmacro %}
