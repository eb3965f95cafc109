-- One row per day, service, environment and measurement, at list prices, and one for the agent. A cycle's last day
-- also carries what its usage fell short of the plan's minimum by.
with rates as (
    {{ source_rows('railway', 'rates', {
        'measurement': 'string', 'unit': 'string', 'units': 'int64', 'usd': 'numeric',
        'first_day': 'date', 'end_day': 'date',
    }) }}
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
        measured.measurement, quantity, unit, {{ railway_usage_usd() }} as usage_usd
    from measured
    inner join rates on measured.source = rates.source and measured.measurement = rates.measurement
    where {{ railway_rate_applies() }}
),

agent as (
    select
        source, usage_date, load_id,
        {{ payload_text('workspace_id') }} as workspace_id,
        {{ share_of(payload_number('cents'), 1, 100) }} as usage_usd
    from {{ committed_rows('railway_agent_usage_raw', days_before=30) }} as committed
),

{{ railway_shortfalls() }}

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
