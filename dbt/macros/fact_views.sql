{#
    DuckDB scans raw rows about as fast as a copy of them, so there the two cost facts are views. They, and the models
    that they read, have `meta.is_fact_view` and cover all history as of the last build.

    A routine build scans them once. It sums the window's rows that are alike into a scratch database, and the marts
    and tests read those sums. `billing dbt` reads the views themselves.
#}

{% macro is_fact_view() %}
    {{ return(execute and not on_bigquery() and not is_unit_test() and model.config.get('meta', {}).get('is_fact_view')) }}
{% endmacro %}

{% macro has_sums() %}
    {{ return(execute and not on_bigquery() and is_routine_build() and model.package_name == 'billing_assets') }}
{% endmacro %}

{# What a model or test should read to add up a relation's window. Sums have the columns of their fact. #}
{% macro summed(relation) %}
    {% set is_summed = has_sums() and relation.identifier in ('fact_cost_line_items', 'fact_cost_attributed') %}
    {{ return('window_sums.' ~ relation.identifier if is_summed else relation) }}
{% endmacro %}

{# How many of the fact's rows one row of `summed` stands for. #}
{% macro row_count() -%}
    {{ '_row_count' if has_sums() else '1' }}
{%- endmacro %}

{# Has the views work on the window alone, until the current model or test ends. A filter cannot reach all their parts. #}
{% macro narrow_fact_views() %}
    {% if execute and not on_bigquery() %}
        {% do run_query(narrowed_to(build_window().start, build_window().end)) %}
    {% endif %}
{% endmacro %}

{% macro narrowed_to(start, end) -%}
    set variable billing_window_start = date '{{ start }}'; set variable billing_window_end = date '{{ end }}';
{%- endmacro %}

{% macro build_fact_view(sql) %}
    {% set view = this.incorporate(type='view').include(database=false) %}
    {% set line_items = norm_table('fact_cost_line_items') %}
    {% set is_first_fact = this.identifier == line_items.identifier %}
    {% set existing = load_cached_relation(this) %}
    {% if existing and not existing.is_view %}
        {% do adapter.drop_relation(existing) %}
    {% endif %}

    {% set every_row = '(select *, 1 as _row_count from ' ~ line_items ~ ')' %}
    {% call statement('main') %}
        {% if is_first_fact and duplicates_are_possible() %}
        create or replace table {{ norm_table('stg_duplicate_costs') }} as from {{ ops_table('duplicate_costs') }};
        {% endif %}
        create or replace view {{ view }} as
        {{ as_declared(sql | replace('from window_sums.' ~ line_items.identifier, 'from ' ~ every_row)) }}
    {% endcall %}
    {% do adapter.commit() %}

    {% if has_sums() %}
        {% set rows = alike_rows(view) if is_first_fact else as_declared(sql, ['_row_count']) %}
        {% set day = busiest_day() if is_first_fact %}
        {% set count = narrowed_to(*day) ~ 'select count(*) from (' ~ rows ~ ')' if day %}
        {% set sums = 'window_sums.' ~ this.identifier %}
        {% call statement('sums', auto_begin=false) %}
            attach if not exists {{ text(build_input('fact_views').sums_file) }} as window_sums;
            {#- Or closing the file would write much of it again, only to merge its row groups. #}
            {{ 'set max_vacuum_tasks = 0;' if day }}
            {% for start, end in batches(count) %}
            {{ narrowed_to(start, end) }}
            {{ 'create or replace table ' ~ sums ~ ' as' if loop.first else 'insert into ' ~ sums }} {{ rows }};
            {% endfor %}
        {% endcall %}
    {% endif %}
{% endmacro %}

{#
    Line items, summed so that no mart can tell. Rows are alike only if they also agree in all that a measure's formula
    asks of their amounts. Those that a split will round one by one, or that are matched by their id, stay apart.
#}
{% macro alike_rows(view) %}
    {% set amounts = ['usage_amount'] + measures('fact_cost_line_items') %}
    {% set of_one_row = ['line_item_id', 'usage_start', 'usage_end'] %}
    {% set keys = declared_columns() | reject('in', amounts + of_one_row) | join(', ') %}
    {% set stays_apart = build_input('fact_views').stays_apart %}
    select {{ keys }}, count(*) as _row_count{% for name in amounts %}, sum({{ name }}) as {{ name }}{% endfor %}
        {%- for name in of_one_row %}, cast(null as {{ declared_columns()[name] }}) as {{ name }}{% endfor %}
    from {{ view }}
    where not coalesce({{ stays_apart or 'false' }}, false)
    group by
        {{ keys }}, usage_amount is null, {{ staged_measures() | join(' is null or ') }} is null,
        gross_cost_usd < 0, underlying_cost_usd < 0, abs(gross_cost_usd) < abs(underlying_cost_usd)
    {#- Planning the view a second time is slow, even if it is then not read. #}
    {%- if stays_apart %}
    union all by name
    select *, 1 as _row_count from {{ view }} where {{ stays_apart }}
    {%- endif %}
{% endmacro %}

{#
    A view that named its database would break when the file is renamed, or attached under another name. Nor may
    `--empty` leave it without rows.
#}
{% macro for_any_view(relation) %}
    {{ return(relation.include(database=false).incorporate(limit=none) if is_fact_view() else relation) }}
{% endmacro %}

{% macro ops_table(name) %}
    {{ return(for_any_view(source('ops', name))) }}
{% endmacro %}
