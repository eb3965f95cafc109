{# Rows from the settings. `columns` maps each name to its type. #}
{% macro literal_rows(rows, columns) -%}
    {%- for row in rows or [{}] %}
    select
        {%- for name, type in columns.items() %}
        cast({{ 'null' if row.get(name) is none else text(row[name] | string) }} as {{ sql_type(type) }}) as {{ name }}
        {{- ',' if not loop.last }}
        {%- endfor %}
    {{ 'from (select 1 as unused) as nothing_configured where false' if not rows }}
    {{- 'union all' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# The current model's declared columns, and no rows. #}
{% macro no_rows() -%}
    {{ literal_rows([], declared_columns()) }}
{%- endmacro %}

{% macro declared_columns() %}
    {% set columns = {} %}
    {% for column in (model.columns.values() if execute else []) %}
        {% do columns.update({column.name: column.data_type}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{# The three sums that every rollup of cost carries. #}
{% macro cost_sums() -%}
    sum(gross_cost_usd) as gross_cost_usd,
    sum(cost_usd) as cost_usd,
    sum(estimated_cost_usd) as estimated_cost_usd
{%- endmacro %}
