{#
    Fails on each day where a row was lost, repeated or left without dollars, as when its currency has no rate.
    Rows without a rate are told by source and currency. Only a row that counts through another source may be left out.
#}
{% test holds_every_staged_row(model) %}
    {%- if staged_costs(by_ref=false) %}
    with staged as (
        {%- for staging in staged_costs(by_ref=false) %}
        select
            source, usage_date, vendor, account, project, currency, service, sku, resource_id, region, labels, cost,
            {{ in_usd('cost') }} as cost_usd
        from {{ staging }}
        where {{ in_window('usage_date') }}
        {{ 'union all' if not loop.last }}
        {%- endfor %}
    )
    {%- endif %}

    select
        usage_date, source, currency as no_rate_for,
        case when currency is null then sum(line_items) end as extra_rows, sum(cost_usd) as gap_usd
    from (
        select
            usage_date, cast(null as string) as source, cast(null as string) as currency,
            count(cost_usd + gross_cost_usd) as line_items, sum(cost_usd) as cost_usd
        from {{ model }}
        where {{ in_window('usage_date') }}
        group by usage_date
        {%- if staged_costs(by_ref=false) %}
        union all
        {%- set has_no_rate = 'cost is not null and cost_usd is null' %}
        select
            usage_date, case when {{ has_no_rate }} then source end, case when {{ has_no_rate }} then currency end,
            -count(*), -sum(cost_usd)
        from staged
        where {{ is_counted('staged') }}
        group by 1, 2, 3
        {%- endif %}
    ) as both_layers
    group by usage_date, source, currency
    having sum(both_layers.line_items) != 0 or sum(both_layers.cost_usd) != 0
{% endtest %}
