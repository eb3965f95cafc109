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

{# Only staging has users. In the fact they would multiply the rows, and be stored a second time. #}
{% macro events_of(metric) %}
    {% set fact = ref('fact_daily_events') %}
    {% set staged = ref('stg_events') if staging_models('events') else fact %}
    {{ return(staged if metric.per == 'user_id' else fact) }}
{% endmacro %}

{# The smallest table with every column that the metrics filter on. All three are refs, so that dbt orders the build. #}
{% macro smallest_cost_table() %}
    {% set tables = {} %}
    {% for name in ['daily_cost_by_app_service', 'daily_cost_detail', 'fact_cost_attributed'] %}
        {% do tables.update({name: ref(name)}) %}
    {% endfor %}
    {{ return(tables[build_input('metric_table', 'daily_cost_by_app_service')]) }}
{% endmacro %}
