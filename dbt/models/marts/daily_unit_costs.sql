-- One row per day and metric. A day that a source has not delivered gives no ratio, since it would look cheap.
{% if unit_metrics() %}
{% set amounts = measures('daily_unit_costs') %}
{# A bill can be awaited for weeks. Like an unknown fee, it leaves the day not complete, but the month counts it. #}
{% set rank = "case when status = 'missing' then 3 when status = 'final' or " ~ keeps_bills() ~ ' then 1 else 2 end' %}
with metric_days as (
    {% for metric in unit_metrics() %}
    {% set is_needed = "role = 'cost' and " ~ metric.feeds_sql %}
    {# A day on which no source is expected has all its cost. But without a source of events, units are unknown. #}
    {% set worst = {
        'cost_status': 'max(case when ' ~ is_needed ~ ' then ' ~ rank ~ ' else 1 end)',
        'events_status': "max(case when role = 'events' then " ~ rank ~ ' end)',
    } %}
    select
        usage_date, {{ text(metric.name) }} as metric, '{{ metric.per }}' as per,
        coalesce(max(case when {{ is_needed }} then status != 'missing' end), true) as has_cost,
        count(case when {{ is_needed }} then 1 end) > 0 as has_source,
        count(case when {{ is_needed }} and not {{ day_is_complete() }} then 1 end) = 0 as has_whole_cost,
        {% for name, sql in worst.items() %}
        case {{ sql }}
            when 1 then 'final' when 2 then 'unfinished' else 'missing'
        end as {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from {{ ref('daily_source_status') }}
    where {{ in_window('usage_date') }}
    group by usage_date
    {{ 'union all' if not loop.last }}
    {% endfor %}
),

counted as (
    {% for metric in unit_metrics() %}
    select
        usage_date, {{ text(metric.name) }} as metric,
        {{ 'sum(events)' if metric.per == 'event' else 'count(distinct ' ~ metric.per ~ ')' }} as units
    from {{ events_of(metric) }}
    where {{ in_window('usage_date') }} and {{ metric.events_sql }}
    group by usage_date
    {{ 'union all' if not loop.last }}
    {% endfor %}
),

costs as (
    select usage_date, metric, {{ amounts | join(', ') }}
    from {{ ref('daily_metric_costs') }}
    where {{ in_window('usage_date') }}
),

joined as (
    select
        days.usage_date, days.metric, days.per, days.cost_status, days.events_status, days.has_source,
        {% for name in amounts %}
        case when days.has_cost then coalesce(costs.{{ name }}, 0) end as {{ name }},
        {% endfor %}
        case when days.events_status != 'missing' then coalesce(counted.units, 0) end as units,
        days.cost_status = 'final' and days.events_status = 'final' and days.has_whole_cost as is_complete
    from metric_days as days
    left join costs on days.usage_date = costs.usage_date and days.metric = costs.metric
    left join counted on days.usage_date = counted.usage_date and days.metric = counted.metric
)

select
    usage_date, metric, per, {{ amounts | join(', ') }}, units, cost_status, events_status, is_complete,
    {% for cost in ['cost', 'underlying_cost'] %}
    case
        when 'missing' not in (cost_status, events_status) then {{ per_unit(cost ~ '_usd') }}
    end as {{ cost }}_per_unit_usd,
    {% endfor %}
    -- A prepayment can outlast its source.
    has_source or underlying_cost_usd != 0 as has_source
from joined
{% else %}
{{ no_rows() }}
{% endif %}
