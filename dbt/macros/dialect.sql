{# Where the engines differ. Models use these, and no engine's own spelling. #}

{% macro on_bigquery() %}
    {{ return(target.type == 'bigquery') }}
{% endmacro %}

{# DuckDB's bare NUMERIC keeps three places. #}
{% macro sql_type(type) -%}
    {{ 'decimal(38, 9)' if type == 'numeric' and not on_bigquery() else type }}
{%- endmacro %}

{% macro as_numeric(expression) -%}
    cast({{ expression }} as {{ sql_type('numeric') }})
{%- endmacro %}

{% macro text(value) -%}
    {%- if value is none -%}
        cast(null as string)
    {%- elif on_bigquery() -%}
        '{{ value | replace('\\', '\\\\') | replace("'", "\\'") | replace('\n', '\\n') | replace('\r', '\\r') }}'
    {%- else -%}
        '{{ value | replace("'", "''") }}'
    {%- endif -%}
{%- endmacro %}

{# A scalar from JSON text, by a dotted path of our own. #}
{% macro json_text(column, path) -%}
    {{ 'json_value' if on_bigquery() else 'json_extract_string' }}({{ column }}, '$.{{ path }}')
{%- endmacro %}

{% macro plus_days(day, days) -%}
    {%- if on_bigquery() -%}
        date_add({{ day }}, interval {{ days }} day)
    {%- else -%}
        ({{ day }} + cast({{ days }} as integer))
    {%- endif -%}
{%- endmacro %}

{% macro days_from(earlier, later) -%}
    {{ 'date_diff(' ~ later ~ ', ' ~ earlier ~ ', day)' if on_bigquery() else '(' ~ later ~ ' - ' ~ earlier ~ ')' }}
{%- endmacro %}

{# From one moment to another, in days, to the nearest. #}
{% macro whole_days(start, end) -%}
    {%- if on_bigquery() -%}
        div((timestamp_diff({{ end }}, {{ start }}, hour) + 12), 24)
    {%- else -%}
        ((date_sub('hour', {{ start }}, {{ end }}) + 12) // 24)
    {%- endif -%}
{%- endmacro %}

{% macro month_start(day) -%}
    cast({{ 'date_trunc(' ~ day ~ ', month)' if on_bigquery() else "date_trunc('month', " ~ day ~ ')' }} as date)
{%- endmacro %}

{% macro month_text(day) -%}
    substr(cast({{ day }} as string), 1, 7)
{%- endmacro %}
