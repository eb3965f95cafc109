{# Fails on each day of the window where the model's cost differs from that of the layer before. #}
{% test sums_to(model, upstream) %}
    select usage_date, sum(cost_usd) as gap_usd
    from (
        select usage_date, cost_usd from {{ model }} where {{ in_window('usage_date') }}
        union all
        select usage_date, -cost_usd from {{ upstream }} where {{ in_window('usage_date') }}
    ) as both_layers
    group by usage_date
    having coalesce(sum(both_layers.cost_usd), 1) != 0
{% endtest %}
