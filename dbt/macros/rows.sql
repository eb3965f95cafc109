{# Rows from the settings. `columns` maps each name to its type. Neither engine can plan a long chain of unions. #}
{% macro literal_rows(rows, columns) -%}
    select
        {%- for name, type in columns.items() %}
        cast({{ 'configured.' ~ name if rows else 'null' }} as {{ sql_type(type) }}) as {{ name }}{{ ',' if not loop.last }}
        {%- endfor %}
    {%- if not rows %}
    from (select 1 as unused) as nothing_configured where false
    {%- else %}
    from {{ 'unnest([' if on_bigquery() else '(values' }}
        {%- for row in rows %}
        {{ 'struct' if on_bigquery() }}(
            {%- for name in columns -%}
                {{ text(none if row.get(name) is none else row[name] | string) }}
                {{- ' as ' ~ name if on_bigquery() }}{{ ', ' if not loop.last }}
            {%- endfor -%}
        ){{ ',' if not loop.last }}
        {%- endfor %}
    {{ ']) as configured' if on_bigquery() else ') as configured (' ~ columns | join(', ') ~ ')' }}
    {%- endif %}
{%- endmacro %}

{# The current model's declared columns, and no rows. #}
{% macro no_rows() -%}
    {{ literal_rows([], declared_columns()) }}
{%- endmacro %}

{# Those of the model's YAML, then those that its `meta.own_columns` gives each of the user's own dimensions. #}
{% macro declared_columns() %}
    {% set columns = {} %}
    {% for column in (model.columns.values() if execute else []) %}
        {% do columns.update({column.name: column.data_type}) %}
    {% endfor %}
    {% for dimension in own_dimensions() %}
        {% for column in model.config.get('meta', {}).get('own_columns', []) %}
            {% do columns.update({column.name.replace('<name>', dimension): 'string'}) %}
        {% endfor %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}
