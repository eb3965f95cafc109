{#
    Settings arrive in the environment, not as vars: dbt renders vars as Jinja, which would run
    outside text, and parses the whole project again whenever one changes.
    `billing_assets/pipeline/planner/inputs.py` says what each input holds.
#}

{# The default serves parsing, unit tests and plain dbt. No table is ever built from it. #}
{% macro build_input(name, default=[]) %}
    {% set prefix = 'BILLING_DBT_' ~ name | upper %}
    {% if not execute %}
        {{ return(default) }}
    {% elif is_unit_test() %}
        {{ return(var('inputs', {}).get(name, default)) }}
    {% elif not env_var(prefix, '') %}
        {% if flags.WHICH not in ('compile', 'generate', 'show', 'test') %}
            {{ exceptions.raise_compiler_error(
                'Building needs the settings, the lock and the days to build. Use `billing dbt ' ~ flags.WHICH ~ '`.'
            ) }}
        {% endif %}
        {{ return(default) }}
    {% endif %}
    {% set parts = [] %}
    {% for index in range(env_var(prefix) | int) %}
        {% do parts.append(env_var(prefix ~ '_' ~ index)) %}
    {% endfor %}
    {{ return(fromjson(parts | join)) }}
{% endmacro %}

{# The staging models of the configured sources with this role: cost, events, queries or revenue. By default, all. #}
{% macro staging_models(role) %}
    {% set every = {
        'cost': [
            'stg_anthropic', 'stg_aws', 'stg_azure', 'stg_cloudflare', 'stg_datadog', 'stg_fixed_fees', 'stg_focus',
            'stg_gcp', 'stg_github', 'stg_openai', 'stg_railway', 'stg_resend', 'stg_sheet', 'stg_twilio',
        ],
        'events': ['stg_events'],
        'queries': ['stg_bigquery_jobs'],
        'revenue': ['stg_revenue'],
    } %}
    {{ return(fromjson(env_var('BILLING_DBT_STAGING', tojson(every)))[role]) }}
{% endmacro %}

{# A unit test gives its inputs in the var `inputs`, and the columns that it looks at as `declared_columns`. #}
{% macro is_unit_test() %}
    {{ return(model and model.resource_type == 'unit_test') }}
{% endmacro %}

{# True under `billing run` and Dagster, which leave out the grain and unit tests, and the views' contracts. #}
{% macro is_routine_build() %}
    {{ return(env_var('BILLING_DBT_ROUTINE', '') != '') }}
{% endmacro %}

{# Each configured source of a type: its `name`, and what its `build_inputs` gave. #}
{% macro sources_of(type) %}
    {{ return(build_input('sources') | selectattr('type', 'eq', type) | list) }}
{% endmacro %}

{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ env_var('BILLING_DBT_DATASET_PREFIX', '') }}{{ custom_schema_name or 'billing_norm' }}
{%- endmacro %}
