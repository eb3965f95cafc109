{#
    The newest ledger row of each configured source, raw table, day and scope. Given a table, it is only of the sources
    that have it, and of its prepayments' days too.
#}
{% macro current_loads(days_before=0, table='') -%}
    {%- set ledger = ops_table('load_ledger') -%}
    {%- set built_through = build_input('fact_views', {'sequences': {}}).sequences if is_fact_view() else none -%}
    (
        select source, raw_table, usage_date, scope, vendor, load_id, is_final, proves_day
        from {{ ledger }}
        where {{ on_staged_days('usage_date', table, days_before) }} and (
            {%- for source in build_input('sources') if not table or table in source.get('raw_tables', [table]) %}
            (
                source = {{ text(source.name) }}
                and (usage_date >= date '{{ source.since }}'
                {%- if table %} or {{ on_prepayment_days('usage_date', table, source.name) }}{% endif %})
                {%- if source.until %} and usage_date <= date '{{ source.until }}'{% endif %}
                {#- A later load stays out of the facts until it is in the marts too. #}
                {%- if built_through is not none %} and sequence <= {{ built_through.get(source.name, 0) }}{% endif %}
            ) or
            {%- endfor %} false
        ){{ and_is_staged() }}
        qualify row_number() over (
            partition by source, raw_table, usage_date, scope order by sequence desc, load_id asc
        ) = 1
    )
{%- endmacro %}

{# A raw table's rows from committed, current loads. Rows that a crash left behind are never seen. #}
{% macro committed_rows(table, columns=['payload'], days_before=0) -%}
    (
        select
            {%- for column in ['source', 'usage_date', 'scope', 'load_id', 'line_id'] + columns %}
            stored.{{ column }}{{ ',' if not loop.last }}
            {%- endfor %}
        from {{ for_any_view(source('billing_raw', table)) }} as stored
        inner join {{ current_loads(days_before, table) }} as loads
            on stored.source = loads.source and stored.usage_date = loads.usage_date
            and stored.scope = loads.scope and stored.load_id = loads.load_id
        where {{ on_staged_days('stored.usage_date', table, days_before) }} and loads.raw_table = '{{ table }}'
        {%- if on_bigquery() %}
            {#- The join decides which rows count. These constants let BigQuery skip the blocks of other loads. #}
            and ({{ build_input('load_filters', {}).get(table, 'true') }})
        {%- endif %}
    )
{%- endmacro %}
