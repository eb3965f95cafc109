{# Fails on each day of the window where the margin's cost, counted or not, differs from the month's so far. #}
{% test keeps_the_month(model, upstream) %}
    select usage_date, shown - billed as gap_usd
    from (
        select
            usage_date, sum(shown) as shown,
            sum(sum(billed)) over (partition by min({{ month_start('usage_date') }}) order by usage_date) as billed
        from (
            select as_of_date as usage_date, coalesce(underlying_cost_usd, 0) + uncounted_cost_usd as shown, 0 as billed
            from {{ model }} where {{ in_window('as_of_date') }}
            union all
            select usage_date, 0, underlying_cost_usd
            from {{ upstream }} where {{ in_window('usage_date', days_into_month()) }}
        ) as both_layers
        group by usage_date
    ) as by_day
    where {{ in_window('usage_date') }} and shown != billed
{% endtest %}
