{# The days being built, as literals, so that BigQuery prunes. Nothing before `start_date` is ever read. #}

{% macro window_bounds(days_before=0) %}
    {% set window = build_input('window', dict.fromkeys(['start', 'end', 'history_start'], '2000-01-01')) %}
    {% set start = modules.datetime.date.fromisoformat(window.start) - modules.datetime.timedelta(days_before) %}
    {{ return([[start.isoformat(), window.history_start] | max, window.end]) }}
{% endmacro %}

{% macro in_window(column, days_before=0) -%}
    {%- set start, end = window_bounds(days_before) -%}
    ({{ column }} >= date '{{ start }}' and {{ column }} < date '{{ end }}')
{%- endmacro %}

{# For a user's model that reads every day: BigQuery refuses a read of our tables that does not bound the day. #}
{% macro in_history(column) -%}
    ({{ column }} >= date '{{ build_input('window', {'history_start': '2000-01-01'}).history_start }}')
{%- endmacro %}

{# A row per day, in a column named `day`. #}
{% macro window_days(days_before=0) -%}
    {%- set start, end = window_bounds(days_before) -%}
    ({{ adapter.dispatch('days_between')(start, end) }})
{%- endmacro %}

{% macro duckdb__days_between(start, end) -%}
    select cast(range as date) as day from range(date '{{ start }}', date '{{ end }}', interval 1 day)
{%- endmacro %}

{% macro bigquery__days_between(start, end) -%}
    select day from unnest(generate_date_array(date '{{ start }}', date '{{ end }}')) as day
    where day < date '{{ end }}'
{%- endmacro %}

{# In a generic test: the window, if the tested model is built a window at a time. #}
{% macro in_tested_window() -%}
    {%- set tested = graph.nodes.get(model.attached_node) if execute -%}
    {{ in_window(tested.config.meta.day) if tested and tested.config.materialized == 'replace_window' else 'true' }}
{%- endmacro %}

{# How many days of its month lie before the window. As `days_before`, it reaches back to the 1st. #}
{% macro days_into_month() %}
    {{ return(window_bounds()[0][8:] | int - 1) }}
{% endmacro %}
