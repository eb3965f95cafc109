{# Reading the `payload` of an API source's raw rows. Ingestion has already checked that the numbers are numbers. #}

{# The first of the paths that holds text which is not empty. #}
{% macro payload_text() -%}
    coalesce({% for path in varargs %}nullif({{ json_text('payload', path) }}, ''), {% endfor %}null)
{%- endmacro %}

{% macro payload_number() -%}
    {{ as_numeric(payload_text(*varargs)) }}
{%- endmacro %}

{# A flat JSON object of the string expressions that are not NULL, spelled the same on both engines. #}
{% macro labels_of(fields) -%}
    concat('{', substr(concat(
        {%- for key, expression in fields | dictsort %}
        case when {{ expression }} is null then '' else concat(
            ',"{{ key }}":',
            {{ 'to_json_string(' ~ expression ~ ')' if on_bigquery() else 'cast(to_json(' ~ expression ~ ') as string)' }}
        ) end,
        {%- endfor %} ''
    ), 2), '}')
{%- endmacro %}

{# The rows that each source of a type lists under `key` in its build inputs, with the source's name. #}
{% macro source_rows(type, key, columns) -%}
    {%- set rows = [] -%}
    {%- for source in sources_of(type) -%}
        {%- for row in source[key] -%}
            {%- do rows.append(dict(row, source=source.name)) -%}
        {%- endfor -%}
    {%- endfor -%}
    {{ literal_rows(rows, dict(columns, source='string')) }}
{%- endmacro %}
