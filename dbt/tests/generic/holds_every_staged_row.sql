{#
    Fails on each day where a row was lost, repeated or left without dollars, as when its currency has no rate.
    Rows without a rate are told by source and currency. Only a row that counts through another source may be left out.
    The shares of prepayments have a test of their own.
#}
{% test holds_every_staged_row(model) %}
    {%- do narrow_fact_views() %}
    {%- set stagings = staged_costs(by_ref=false) %}
    {%- set kept = 'source, usage_date, vendor, account, project, currency, service, sku, resource_id, region, labels' %}
    {%- if stagings %}
    with staged as (
        select
            {{ kept }}, cost,
            {%- for name in staged_measures() %}
            {{ 'case when prepaid_until is not null then 0 else' if name in spread_measures() }}
            {{ in_usd(staged_name(name)) }} {{ 'end' if name in spread_measures() }} as {{ name }}{{ ',' if not loop.last }}
            {%- endfor %}
        from (
            {%- for staging in stagings %}
            select {{ kept }}, prepaid_until, units_per_usd{% for name in staged_measures() %}, {{ staged_name(name) }}{% endfor %}
            from {{ staging }}
            where {{ in_window('usage_date') }}
            {{ 'union all' if not loop.last }}
            {%- endfor %}
        ) as in_own_currency
    )
    {%- endif %}

    select
        usage_date, source, currency as no_rate_for,
        case when currency is null then sum(line_items) end as extra_rows,
        {%- for name in staged_measures() %}
        sum({{ name }}) as {{ gap_name(name) }}{{ ',' if not loop.last }}
        {%- endfor %}
    from (
        select
            usage_date, cast(null as string) as source, cast(null as string) as currency,
            sum(case when {{ staged_measures() | join(' + ') }} is null then 0 else {{ row_count() }} end) as line_items
            {%- for name in staged_measures() %}, sum({{ name }}) as {{ name }}{% endfor %}
        from {{ summed(model) }}
        where {{ in_window('usage_date') }} and paid_on is null
        group by usage_date
        {%- if stagings %}
        union all
        {%- set has_no_rate = 'cost is not null and cost_usd is null' %}
        select
            usage_date, case when {{ has_no_rate }} then source end, case when {{ has_no_rate }} then currency end,
            -count(*){% for name in staged_measures() %}, -sum({{ name }}){% endfor %}
        from staged
        where {{ is_counted('staged') }}
        group by 1, 2, 3
        {%- endif %}
    ) as both_layers
    group by usage_date, source, currency
    having sum(both_layers.line_items) != 0
        {%- for name in staged_measures() %} or sum(both_layers.{{ name }}) != 0{% endfor %}
{% endtest %}
