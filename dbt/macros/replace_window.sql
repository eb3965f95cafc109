{#
    Atomically swap the window's days for the model's rows. Unlike dbt's `merge` and `delete+insert`,
    this also clears a day that has become empty. A window that opens on `start_date` clears all before it too.

    The table's columns are those in the model's YAML. When they change, the table is made anew; the
    planner then rebuilds every day, because the project changed.
    Configure with `meta: {day: <date column>, cluster_by: [...]}`.
#}

{% materialization replace_window, default %}
    {% set table = this.incorporate(type='table') %}
    {% set columns = declared_columns() %}
    {% set layout = config.get('meta') %}
    {% set existing = load_cached_relation(this) %}

    {% if existing and adapter.get_columns_in_relation(existing) | map(attribute='name') | list != columns | list %}
        {% do adapter.drop_relation(existing) %}
        {% set existing = none %}
    {% endif %}
    {% if not existing %}
        {% call statement('create') %}
            create table if not exists {{ table }} (
                {%- for name, type in columns.items() %}
                {{ name }} {{ sql_type(type) }}{{ ',' if not loop.last }}
                {%- endfor %}
            )
            {%- if on_bigquery() %}
            partition by {{ layout.day }}
            cluster by {{ layout.cluster_by | join(', ') }}
            options (require_partition_filter = true)
            {%- endif %}
        {% endcall %}
    {% endif %}

    {% set fresh %}
        select
            {%- for name, type in columns.items() %}
            cast({{ name }} as {{ sql_type(type) }}) as {{ name }}{{ ',' if not loop.last }}
            {%- endfor %}
        from (
            {{ sql }}
        ) as model
        where {{ in_window(layout.day) }}
    {% endset %}
    {% call statement('main') %}
        {{ adapter.dispatch('swap_window')(table, layout.day, columns | list, fresh) }}
    {% endcall %}
    {% do adapter.commit() %}
    {{ return({'relations': [table]}) }}
{% endmaterialization %}

{# BigQuery demands a lower bound, and bills only the partitions that exist. #}
{% macro replaced_days(column) -%}
    {%- set start, end = window_bounds() -%}
    {%- set is_first = start == build_input('window', {}).get('history_start') -%}
    ({{ column }} >= date '{{ '2010-01-01' if is_first else start }}' and {{ column }} < date '{{ end }}')
{%- endmacro %}

{% macro duckdb__swap_window(table, day, columns, fresh) %}
    delete from {{ table }} where {{ replaced_days(day) }};
    insert into {{ table }} {{ fresh }}
{% endmacro %}

{% macro bigquery__swap_window(table, day, columns, fresh) %}
    merge into {{ table }} as stored
    using ({{ fresh }}) as fresh
    on false
    when not matched by source and {{ replaced_days('stored.' ~ day) }} then delete
    when not matched then insert ({{ columns | join(', ') }}) values (fresh.{{ columns | join(', fresh.') }})
{% endmacro %}
