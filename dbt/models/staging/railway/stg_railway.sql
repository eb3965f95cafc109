-- One row per day, service, environment and measurement, at list prices. The plan fee is a minimum, not an
-- extra: a cycle's last day carries what its usage fell short by, but only when every day of the cycle is known.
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

priced as (
    select
        measured.source, usage_date, load_id, line_id, workspace_id, project, environment, service,
        measured.measurement, quantity, unit, {{ share_of('round(quantity * usd, 9)', 1, 'units') }} as usage_usd
    from measured
    inner join rates on measured.source = rates.source and measured.measurement = rates.measurement
    where usage_date >= first_day and (end_day is null or usage_date < end_day)
),

known_days as (
    select loads.source, loads.usage_date, coalesce(sum(usage_usd), 0) as usage_usd
    from {{ current_loads(days_before=30) }} as loads
    left join priced on loads.source = priced.source and loads.usage_date = priced.usage_date
    where raw_table = 'railway_usage_raw'
    group by loads.source, loads.usage_date
),

cycles as (
    select
        committed.source, usage_date, load_id, usd as minimum_usd,
        {{ payload_text('workspace_id') }} as workspace_id,
        {{ payload_text('plan') }} as plan_name,
        cast({{ payload_text('start') }} as date) as cycle_start
    from {{ committed_rows('railway_cycles_raw') }} as committed
    inner join minimums on committed.source = minimums.source
    where minimums.plan_name in ('*', {{ payload_text('plan') }})
),

shortfalls as (
    select
        cycles.source, cycles.usage_date, load_id, workspace_id, plan_name, cycle_start,
        minimum_usd - sum(usage_usd) as shortfall_usd, count(*) as days_known
    from cycles
    inner join known_days on cycles.source = known_days.source
    where known_days.usage_date between cycle_start and cycles.usage_date
    group by cycles.source, cycles.usage_date, load_id, workspace_id, plan_name, cycle_start, minimum_usd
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
where shortfall_usd > 0 and days_known = {{ days_from('cycle_start', 'usage_date') }} + 1
