{# `[margin]`, compiled: `serving_sql`, and the smallest `table` that it and the unit metrics can be matched on. #}
{% macro margin_input() %}
    {{ return(build_input('margin', {}) or {'serving_sql': 'true', 'table': none}) }}
{% endmacro %}

{# In the margin marts, `overhead` is a line too. #}
{% macro margin_merchant() -%}
    {{ shown_merchant(['unallocated', 'overhead']) }}
{%- endmacro %}
