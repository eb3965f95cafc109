{#
    Fails on each day where a row was lost, repeated or left without dollars, as when its currency has no rate.
    Only a row that counts through another source may be left out.
#}
{% test holds_every_staged_row(model) %}
    {%- if staging_models('cost') %}
    with staged as (
        {%- for staging in staging_models('cost') %}
        select
            source, usage_date, vendor, account, project, currency, service, sku, resource_id, region, labels,
            {{ in_usd('cost') }} as cost_usd
        from {{ model.incorporate(path={'identifier': staging}) if execute else staging }}
        where {{ in_window('usage_date') }}
        {{ 'union all' if not loop.last }}
        {%- endfor %}
    )
    {%- endif %}

    select usage_date, sum(line_items) as extra_rows, sum(cost_usd) as gap_usd
    from (
        select usage_date, count(cost_usd + gross_cost_usd) as line_items, sum(cost_usd) as cost_usd
        from {{ model }}
        where {{ in_window('usage_date') }}
        group by usage_date
        {%- if staging_models('cost') %}
        union all
        select usage_date, -count(*), -sum(cost_usd) from staged where {{ is_counted('staged') }} group by usage_date
        {%- endif %}
    ) as both_layers
    group by usage_date
    having sum(both_layers.line_items) != 0 or sum(both_layers.cost_usd) != 0
{% endtest %}
