-- One row per day, splitting rule and app, with the running weights that make a split exact.
{{ config(materialized='ephemeral') }}

with fixed as (
    {{ literal_rows(build_input('split_weights'), {'position': 'int64', 'app': 'string', 'weight': 'int64'}) }}
),

app_events as (
    -- An event spells its app as it likes; the rules' spelling wins.
    select events.usage_date, coalesce(known.app, lower(events.app)) as app, sum(events.events) as weight
    from {{ ref('fact_daily_events') }} as events
    left join (
        select lower(value) as lowered, min(value) as app from {{ ref('dim_taxonomy') }}
        where dimension = 'app'
        group by lowered
    ) as known on lower(events.app) = known.lowered
    where
        {{ in_window('events.usage_date') }} and events.app is not null
        {% if build_input('taxonomy_limits_apps') %} and known.app is not null {% endif %}
    group by 1, 2
),

weights as (
    select days.day as usage_date, fixed.position, fixed.app, fixed.weight
    from fixed
    cross join {{ window_days() }} as days
    union all
    select app_events.usage_date, rules.position, app_events.app, cast(app_events.weight as int64)
    from app_events
    cross join {{ ref('dim_cost_allocation_rules') }} as rules
    where rules.attribution_method = 'event_split'
)

select
    usage_date, position, app, weight,
    sum(weight) over (partition by usage_date, position order by app) - weight as weight_before,
    sum(weight) over (partition by usage_date, position) as total_weight
from weights
