-- One row per hour, query shape, owner and kind of charge, with its price.
-- Google's own estimate takes every CREATE MODEL at the rate of the dearest model type, 50 times the usual.
with counted as (
    select
        source, usage_date, run_hour, project_id, query_id, statement_type, user_email, table_ids, charge, runs,
        bytes_billed, bytes_processed, slot_ms, query_text, dbt_node, owner_label,
        case
            when query_id = 'billing-assets' then 'system'
            when dbt_node is not null then 'dbt'
            when owner_label is not null then 'label'
            else 'user'
        end as owner_kind
    from {{ committed_rows('bigquery_jobs_runs_raw', [
        'run_hour', 'project_id', 'query_id', 'statement_type', 'user_email', 'dbt_node', 'owner_label', 'table_ids',
        'charge', 'runs', 'bytes_billed', 'bytes_processed', 'slot_ms', 'query_text',
    ]) }} as committed
),

prices as (
    {{ literal_rows(sources_of('bigquery_jobs'), {'name': 'string', 'usd_per_tib': 'numeric'}) }}
)

select
    counted.source, counted.usage_date, counted.run_hour, counted.project_id as project,
    counted.query_id, counted.statement_type,
    case counted.owner_kind
        when 'system' then counted.query_id
        when 'dbt' then counted.dbt_node
        when 'label' then counted.owner_label
        else coalesce(counted.user_email, 'unknown')
    end as owner,
    counted.owner_kind, counted.user_email, counted.table_ids, counted.charge, counted.runs,
    case when counted.charge = 'on_demand' then counted.bytes_billed end as bytes_billed,
    case when counted.charge = 'reserved' then counted.bytes_processed end as reserved_bytes,
    counted.slot_ms,
    {{ as_numeric("prices.usd_per_tib * (case when counted.statement_type = 'CREATE_MODEL' then 50 else 1 end)") }}
        as usd_per_tib,
    counted.query_text
from counted
inner join prices on counted.source = prices.name
