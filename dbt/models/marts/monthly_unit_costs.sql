-- One row per day and metric: the month so far. Cost and units both cover its final days, and no others.
{% if unit_metrics() %}
{% set amounts = measures('daily_unit_costs') %}
with daily as (
    select
        usage_date, {{ month_start('usage_date') }} as month_start,
        metric, per, {{ amounts | join(', ') }}, units, is_complete,
        cost_status = 'final' and events_status = 'final' as is_known,
        -- Units from before a source began would water its cost down.
        cost_status = 'final' and events_status = 'final' and has_source as is_final
    from {{ ref('daily_unit_costs') }}
    where {{ in_window('usage_date', days_before=30) }}
),

-- A merchant or user counts once a month, on the first final day that it is seen.
added_units as (
    select usage_date, metric, units from daily where per = 'event' and is_final
    {% for metric in unit_metrics() if metric.per != 'event' %}
    union all
    select first_day, {{ text(metric.name) }} as metric, count(*) as units
    from (
        select min(daily.usage_date) as first_day
        from {{ events_of(metric) }} as events
        inner join daily on events.usage_date = daily.usage_date
        where
            {{ in_window('events.usage_date', days_before=30) }} and {{ metric.events_sql }}
            and {{ metric.per }} is not null and daily.metric = {{ text(metric.name) }} and daily.is_final
        group by daily.month_start, events.{{ metric.per }}
    ) as first_seen
    group by first_day
    {% endfor %}
),

so_far as (
    select
        daily.usage_date as as_of_date, daily.metric, daily.per,
        {% for name in amounts %}
        sum(case when is_known then {{ name }} end) over month_so_far as {{ name }},
        {% endfor %}
        sum(case when is_final then coalesce(added_units.units, 0) end) over month_so_far as units,
        count(case when is_final then 1 end) over month_so_far as days_counted,
        count(case when is_complete then 1 end) over month_so_far as days_complete,
        extract(day from daily.usage_date) as days_elapsed
    from daily
    left join added_units on daily.usage_date = added_units.usage_date and daily.metric = added_units.metric
    window month_so_far as (partition by daily.metric, daily.month_start order by daily.usage_date)
)

select
    as_of_date, {{ month_text('as_of_date') }} as month, metric, per, {{ amounts | join(', ') }}, units,
    {{ per_unit('cost_usd') }} as cost_per_unit_usd,
    {{ per_unit('underlying_cost_usd') }} as underlying_cost_per_unit_usd,
    days_counted, days_elapsed,
    days_complete = days_elapsed as is_complete
from so_far
{% else %}
{{ no_rows() }}
{% endif %}
