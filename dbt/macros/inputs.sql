{#
    Settings arrive in the environment, not as vars: dbt renders vars as Jinja, which would run
    outside text, and parses the whole project again whenever one changes.
    `billing_assets/pipeline/planner/inputs.py` says what each input holds.
#}

{% macro build_input(name, while_parsing=[]) %}
    {% if not execute %}
        {{ return(while_parsing) }}
    {% endif %}
    {% set prefix = 'BILLING_DBT_' ~ name | upper %}
    {% set parts = [] %}
    {% for index in range(env_var(prefix) | int) %}
        {% do parts.append(env_var(prefix ~ '_' ~ index)) %}
    {% endfor %}
    {{ return(fromjson(parts | join)) }}
{% endmacro %}

{# The staging models of the configured sources with this role: cost, events or queries. #}
{% macro staging_models(role) %}
    {{ return(fromjson(env_var('BILLING_DBT_STAGING'))[role]) }}
{% endmacro %}

{# Each configured source of a type: its `name`, and what its `build_inputs` gave. #}
{% macro sources_of(type) %}
    {{ return(build_input('sources') | selectattr('type', 'eq', type) | list) }}
{% endmacro %}

{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ env_var('BILLING_DBT_DATASET_PREFIX') }}{{ custom_schema_name or 'billing_norm' }}
{%- endmacro %}
