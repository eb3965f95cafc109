-- One row per day, service, environment and measurement, at list prices, and one for the agent. The plan fee or
-- commitment is a minimum, not an extra: a cycle's last day carries what its usage fell short by.
with rates as (
    {{ source_rows('railway', 'rates', {
        'measurement': 'string', 'unit': 'string', 'units': 'int64', 'usd': 'numeric',
        'first_day': 'date', 'end_day': 'date',
    }) }}
),

minimums as (
    {{ source_rows('railway', 'minimums', {'plan_name': 'string', 'usd': 'numeric'}) }}
),

-- Railway may send one group in several pieces.
measured as (
    select
        source, usage_date, load_id,
        {%- for field in ['workspace_id', 'project', 'environment', 'service'] %}
        {{ payload_text('_' ~ field) }} as {{ field }},
        {%- endfor %}
        {{ payload_text('measurement') }} as measurement,
        min(line_id) as line_id,
        sum({{ payload_number('value') }}) as quantity
    from {{ committed_rows('railway_usage_raw', days_before=30) }} as committed
    group by 1, 2, 3, 4, 5, 6, 7, 8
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

{% set usage_usd = share_of('round(quantity * usd, 9)', 1, 'units') -%}
{% set rate_applies = 'usage_date >= first_day and (end_day is null or usage_date < end_day)' -%}
priced as (
    select
        measured.source, usage_date, load_id, line_id, workspace_id, project, environment, service,
        measured.measurement, quantity, unit, {{ usage_usd }} as usage_usd
    from measured
    inner join rates on measured.source = rates.source and measured.measurement = rates.measurement
    where {{ rate_applies }}
),

agent as (
    select
        source, usage_date, load_id,
        {{ payload_text('workspace_id') }} as workspace_id,
        {{ share_of(payload_number('cents'), 1, 100) }} as usage_usd
    from {{ committed_rows('railway_agent_usage_raw', days_before=30) }} as committed
),

spent as (
    select source, usage_date, 1 as is_known, {{ as_numeric(0) }} as usage_usd from loaded_days
    union all
    select source, usage_date, 1 as is_known, usage_usd from priced
    union all
    select earlier.source, usage_date, 1 as is_known, coalesce({{ usage_usd }}, 0) as usage_usd
    from earlier
    left join rates on earlier.source = rates.source and earlier.measurement = rates.measurement
    where rates.source is null or ({{ rate_applies }})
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

select
    {{ line_item(
        vendor="'railway'", account='workspace_id', project='project', environment='environment',
        service="coalesce(service, 'Shared resources')", sku='measurement',
        resource_id="concat(coalesce(project, '-'), '/', coalesce(environment, '-'), '/', coalesce(service, '-'))",
        usage_amount='quantity', usage_unit='unit', cost='usage_usd', cost_basis="'estimated'",
        labels=labels_of({'environment': 'environment', 'project': 'project', 'service': 'service'}),
    ) }}
from priced
where {{ in_window('usage_date') }}
union all
select
    {{ line_item(
        line_key="'minimum'", vendor="'railway'", account='workspace_id', service="'Plan minimum'", sku='plan_name',
        usage_start='cycle_start', charge_category="'fee'", cost='shortfall_usd', cost_basis="'estimated'",
    ) }}
from shortfalls
where shortfall_usd > 0
union all
select
    {{ line_item(
        line_key="'agent'", vendor="'railway'", account='workspace_id', service="'Railway Agent'",
        sku="'AGENT_USAGE'", cost='usage_usd', cost_basis="'estimated'",
    ) }}
from agent
where {{ in_window('usage_date') }}
