{#
    Atomically swap the window's days for the model's rows. Unlike dbt's `merge` and `delete+insert`,
    this also clears a day that has become empty. A window that opens on `start_date` clears all before it too.

    The table's columns are those in the model's YAML. When a name or a type changes, the table is made anew; the
    planner has by then made every day stale. `--empty` tries the SQL and changes no row.
    Configure with `meta: {day: <date column>, cluster_by: [...]}`. Add `total: <column>` if a day's rows sum
    to dollars that mean something, and Dagster shows that sum. On DuckDB the cost facts are views instead: see
    `fact_views.sql`. For `is_by_resource`, see `batches.sql`.
#}

{% materialization replace_window, default %}
    {% if is_fact_view() %}
        {% do build_fact_view(sql) %}
        {{ return({'relations': [this.incorporate(type='view')]}) }}
    {% endif %}

    {% set table = this.incorporate(type='table') %}
    {% set columns = declared_columns() %}
    {% set layout = config.get('meta') %}
    {% set existing = load_cached_relation(this) %}
    {% set is_trial = invocation_args_dict.get('empty') %}

    {% if existing and not is_trial and not adapter.dispatch('has_columns')(existing, columns) %}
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
            {{ 'cluster by ' ~ layout.cluster_by | join(', ') if layout.cluster_by }}
            options (require_partition_filter = true)
            {%- endif %}
        {% endcall %}
    {% endif %}

    {% set fresh = as_declared(sql) %}
    {% call statement('main') %}
        {{ fresh if is_trial else adapter.dispatch('swap_window')(table, layout.day, columns | list, fresh) }}
    {% endcall %}
    {% do adapter.commit() %}
    {{ return({'relations': [table]}) }}
{% endmaterialization %}

{# The window's rows of the current model's SQL, in the columns and types of its YAML. #}
{% macro as_declared(sql, further=[]) %}
    select
        {%- for name in further %} {{ name }},{% endfor %}
        {%- for name, type in declared_columns().items() %}
        cast(model.{{ name }} as {{ sql_type(type) }}) as {{ name }}{{ ',' if not loop.last }}
        {%- endfor %}
    from (
        {{ sql }}
    ) as model
    where {{ in_window('model.' ~ config.get('meta').day) }}
{% endmacro %}

{# A type has several names, so DuckDB is asked for its own. #}
{% macro duckdb__has_columns(table, columns) %}
    {% set stored = adapter.get_column_schema_from_query('select * from ' ~ table) %}
    {{ return(stored == adapter.get_column_schema_from_query(literal_rows([], columns))) }}
{% endmacro %}

{# Asking BigQuery would take a job for each model, and it has few other names. #}
{% macro bigquery__has_columns(table, columns) %}
    {% set same = dict.fromkeys(['int', 'integer', 'bigint', 'smallint', 'tinyint', 'byteint'], 'int64') %}
    {% do same.update(boolean='bool', float='float64', decimal='numeric', bigdecimal='bignumeric') %}
    {% set stored = adapter.get_columns_in_relation(table) %}
    {% for column in stored if column.name in columns %}
        {% set old, new = column.data_type | lower, columns[column.name] | lower %}
        {% if same.get(old, old) != same.get(new, new) %}
            {{ return(false) }}
        {% endif %}
    {% endfor %}
    {{ return(stored | map(attribute='name') | list == columns | list) }}
{% endmacro %}

{# BigQuery demands a lower bound, and bills only the partitions that exist. #}
{% macro replaced_days(column) -%}
    {%- set start, end = window_bounds() -%}
    {%- set is_first = start == build_window().history_start -%}
    ({{ column }} >= date '{{ '2010-01-01' if is_first else start }}' and {{ column }} < date '{{ end }}')
{%- endmacro %}

{% macro duckdb__swap_window(table, day, columns, fresh) %}
    delete from {{ table }} where {{ replaced_days(day) }};
    {% if config.get('meta').get('is_by_resource') %}
    {{ insert_by_resource(table, fresh) }}
    {% else %}
    insert into {{ table }} {{ fresh }}
    {% endif %}
{% endmacro %}

{% macro bigquery__swap_window(table, day, columns, fresh) %}
    merge into {{ table }} as stored
    using ({{ fresh }}) as fresh
    on false
    when not matched by source and {{ replaced_days('stored.' ~ day) }} then delete
    when not matched then insert ({{ columns | join(', ') }}) values (fresh.{{ columns | join(', fresh.') }})
{% endmacro %}
