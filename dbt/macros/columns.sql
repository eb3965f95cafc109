{# Column lists from the cost model, by the name of a fact or mart. #}

{# The further keys of `[taxonomy]`. #}
{% macro own_dimensions() %}
    {{ return(build_input('own_dimensions')) }}
{% endmacro %}

{# The user's own dimensions go wherever `app` does. #}
{% macro dimensions(table, besides=[]) %}
    {% set ours = cost_model().dimensions[table] %}
    {{ return((ours + (own_dimensions() if 'app' in ours else [])) | reject('in', besides) | list) }}
{% endmacro %}

{% macro measures(table) %}
    {{ return(cost_model().measures[table]) }}
{% endmacro %}

{# What a mart has one row for, to select and to group by. #}
{% macro grain(mart) -%}
    {{ (['usage_date'] + dimensions(mart)) | join(', ') }}
{%- endmacro %}

{# In a generic test: the grain in the model's YAML, and the user's own dimensions if the model has them beside `app`. #}
{% macro tested_grain(listed) %}
    {% set tested = graph.nodes.get(model.attached_node) if execute %}
    {{ return(listed + (own_dimensions() if tested and tested.config.meta.get('own_columns') and 'app' in listed else [])) }}
{% endmacro %}

{# A mart's measures, summed from a finer mart. #}
{% macro cost_sums(mart) -%}
    {%- for name in measures(mart) %}
    sum({{ name }}) as {{ name }}{{ ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# A measure on one row of the attributed fact, which stores some measures and has a formula for the others. #}
{% macro per_line(measure) -%}
    {{ cost_model().formulas.get(measure, measure) }}
{%- endmacro %}

{# The measures that staging supplies. #}
{% macro staged_measures() %}
    {{ return(measures('fact_cost_line_items') | reject('in', cost_model().differences) | list) }}
{% endmacro %}

{#
    A measure after some arithmetic that rounds, which the caller gives for any one measure. A measure that is the
    difference of two others is worked out from theirs, so that it still is their difference to the last digit.
#}
{% macro rounded(measure) -%}
    {%- set parts = cost_model().differences.get(measure, [measure]) -%}
    {%- for part in parts %}({{ caller(part) }}){{ ' - ' if not loop.last }}{% endfor -%}
{%- endmacro %}

{# A measure's name in staging, where it is still in the bill's own currency. #}
{% macro staged_name(measure) -%}
    {{ measure.removesuffix('_usd') }}
{%- endmacro %}

{# The column of `daily_metric_costs` with the part of a measure that a metric shares out to merchants. #}
{% macro driven_name(measure) -%}
    driven_{{ 'estimated_usd' if measure == 'estimated_cost_usd' else measure }}
{%- endmacro %}

{# The column in which a test shows by how much a measure is off. #}
{% macro gap_name(measure) -%}
    {{ 'gap_usd' if measure == 'cost_usd' else staged_name(measure) ~ '_gap_usd' }}
{%- endmacro %}
