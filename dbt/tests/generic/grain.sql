{#
    dbt's `unique` and `not_null`, bounded to the window, since BigQuery refuses to read all days of a fact or mart.
    On a column they are used as ever. On a model they take the columns of its `grain`, and routine builds leave
    them out: each would be a paid query.
#}

{% test unique(model, column_name=none, grain=none) %}
    {{ config(enabled=not (grain and is_routine_build())) }}
    {%- set columns = (tested_grain(grain) if grain else [column_name]) | join(', ') %}
    select {{ columns }}, count(*) as n_records
    from {{ model }}
    where {{ in_tested_window() }}{{ ' and ' ~ column_name ~ ' is not null' if not grain }}
    group by {{ columns }}
    having count(*) > 1
{% endtest %}

{% test not_null(model, column_name=none, grain=none) %}
    {{ config(enabled=not (grain and is_routine_build())) }}
    {%- set columns = tested_grain(grain) if grain else [column_name] %}
    select {{ columns | join(', ') }}
    from {{ model }}
    where {{ in_tested_window() }} and ({{ columns | join(' is null or ') }} is null)
{% endtest %}
