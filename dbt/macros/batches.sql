{#
    DuckDB groups several times slower once the groups outgrow its memory. So where a window has very many resources,
    the steps that group by resource take a few days at a time.
#}

{# The window as pairs of a start and an end. `count_groups` asks for one day's groups, if needed. #}
{% macro batches(count_groups) %}
    {% set window = build_window() %}
    {% if not count_groups %}
        {{ return([[window.start, window.end]]) }}
    {% endif %}
    {% set groups = [run_query(count_groups).rows[0][0] | int, 1] | max %}
    {% set step = [build_input('fact_views').batch_rows // groups, 1] | max %}
    {% set starts = [] %}
    {% set first = modules.datetime.date.fromisoformat(window.start) %}
    {% for days in range(0, (modules.datetime.date.fromisoformat(window.end) - first).days, step) %}
        {% do starts.append((first + modules.datetime.timedelta(days)).isoformat()) %}
    {% endfor %}
    {{ return(zip(starts, starts[1:] + [window.end]) | list) }}
{% endmacro %}

{# The day with the most raw rows, as a pair like those. None if the whole window fits in one batch. #}
{% macro busiest_day() %}
    {{ return(build_input('fact_views').busiest_day if has_sums() else none) }}
{% endmacro %}

{# Fills a mart that has a row per resource. Each resource's days are stored together, which takes a third of the room. #}
{% macro insert_by_resource(table, rows) %}
    {% set day = busiest_day() %}
    {% set count = "select count(*) from window_sums.fact_cost_attributed where usage_date = '" ~ day[0] ~ "'" if day %}
    {% for start, end in batches(count) %}
    insert into {{ table }}
    from ({{ rows }}) where usage_date >= date '{{ start }}' and usage_date < date '{{ end }}'
    order by resource_id;
    {% endfor %}
{% endmacro %}
