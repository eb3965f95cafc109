{# On a measurement joined to `rates`. #}
{% macro railway_usage_usd() -%}
    {{ share_of('round(quantity * usd, 9)', 1, 'units') }}
{%- endmacro %}

{% macro railway_rate_applies() -%}
    usage_date >= first_day and (end_day is null or usage_date < end_day)
{%- endmacro %}

{#
    Railway's plan fee or commitment is a minimum, not an extra. These CTEs follow `rates`, `priced` and `agent`, and end
    in `shortfalls`: for each cycle that closes in the window, its minimum less its usage.
#}
{% macro railway_shortfalls() -%}
minimums as (
    {{ source_rows('railway', 'minimums', {'plan_name': 'string', 'usd': 'numeric'}) }}
),

closings as (
    select
        source, usage_date, load_id, payload,
        {{ payload_text('workspace_id') }} as workspace_id,
        cast({{ payload_text('earlier_day') }} as date) as earlier_day
    from {{ committed_rows('railway_cycles_raw') }} as committed
),

loaded_days as (
    select source, usage_date from {{ current_loads(days_before=30) }} as loads where raw_table = 'railway_usage_raw'
),

-- A cycle that began before the source's first day brings the usage of those days along.
earlier as (
    select
        closings.source, earlier_day as usage_date,
        {{ payload_text('measurement') }} as measurement, {{ payload_number('value') }} as quantity
    from closings
    left join loaded_days on closings.source = loaded_days.source and closings.earlier_day = loaded_days.usage_date
    where earlier_day is not null and loaded_days.source is null
),

spent as (
    select source, usage_date, 1 as is_known, {{ as_numeric(0) }} as usage_usd from loaded_days
    union all
    select source, usage_date, 1 as is_known, usage_usd from priced
    union all
    select earlier.source, usage_date, 1 as is_known, coalesce({{ railway_usage_usd() }}, 0) as usage_usd
    from earlier
    left join rates on earlier.source = rates.source and earlier.measurement = rates.measurement
    where rates.source is null or ({{ railway_rate_applies() }})
    union all
    select source, usage_date, 0 as is_known, usage_usd from agent
),

known_days as (
    select source, usage_date, sum(usage_usd) as usage_usd
    from spent
    group by source, usage_date
    having max(is_known) = 1
),

cycles as (
    select
        source, usage_date, load_id, workspace_id,
        {{ payload_text('plan') }} as plan_name,
        {{ share_of(payload_number('commitment_cents'), 1, 100) }} as commitment_usd,
        cast({{ payload_text('start') }} as date) as cycle_start
    from closings
    where earlier_day is null
),

-- The setting comes first, then a commitment, then the plan.
terms as (
    select
        cycles.source, usage_date, load_id, workspace_id, cycles.plan_name, cycle_start,
        coalesce(configured.usd, commitment_usd, listed.usd) as minimum_usd,
        {{ days_from('cycle_start', 'usage_date') }} + 1 as cycle_days
    from cycles
    left join minimums as configured on cycles.source = configured.source and configured.plan_name = '*'
    left join minimums as listed on cycles.source = listed.source and cycles.plan_name = listed.plan_name
),

known_usage as (
    select
        terms.source, terms.usage_date, load_id, workspace_id, plan_name, cycle_start, minimum_usd, cycle_days,
        sum(usage_usd) as usage_usd, count(*) as days_known
    from terms
    inner join known_days on terms.source = known_days.source
    where known_days.usage_date between cycle_start and terms.usage_date
    group by 1, 2, 3, 4, 5, 6, 7, 8
),

-- A day that Railway no longer has is taken to be like the cycle's others.
shortfalls as (
    select
        source, usage_date, load_id, workspace_id, plan_name, cycle_start,
        minimum_usd - {{ share_of('usage_usd', 'cycle_days', 'days_known') }} as shortfall_usd
    from known_usage
)
{%- endmacro %}
