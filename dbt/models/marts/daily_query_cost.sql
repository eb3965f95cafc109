-- One row per day, query shape and owner, at list price. It explains the bill's BigQuery line and is never added to it.
{% if staging_models('queries') %}
{% set charges = {
    'billed_runs': 'on_demand', 'cached_runs': 'cached', 'failed_runs': 'failed',
    'reserved_runs': 'reserved', 'unknown_runs': 'unknown',
} %}
{% set readers = sources_of('bigquery_jobs') %}
{% set of_files = readers | selectattr('reads_files') | map(attribute='name') | list %}
{% set may_overlap = of_files and readers | length > 1 %}
with
{% if may_overlap %}
-- Files can hold the jobs of another source. Of a user's runs of a query in an hour, the fullest copy counts.
-- Tables tell regions apart, which files do not name. Live sources never overlap, so together they are one copy.
{% set alike = 'usage_date, run_hour, project, user_email, table_ids, query_id' %}
{% set kept = alike ~ ', owner, owner_kind, statement_type, query_text, charge, runs,
    bytes_billed, reserved_bytes, slot_ms, usd_per_tib' %}
copies as (
    select
        {{ kept }},
        case when source in ({% for name in of_files %}{{ text(name) }}{{ ', ' if not loop.last }}{% endfor %}) then source else '' end as origin
    from {{ ref('stg_bigquery_jobs') }}
    where {{ in_window('usage_date') }}
),

sized as (
    select {{ kept }}, origin, sum(runs) over (partition by {{ alike }}, origin) as runs_of_copy
    from copies
),

counted_once as (
    select {{ kept }}
    from sized
    where true
    qualify rank() over (partition by {{ alike }} order by runs_of_copy desc, origin asc) = 1 or coalesce(project, '') = ''
),
{% endif %}
days as (
    select
        usage_date, query_id, owner,
        min(owner_kind) as owner_kind, min(project) as project, min(statement_type) as statement_type,
        max(table_ids) as table_ids, min(query_text) as query_text, sum(runs) as runs,
        {%- for name, charge in charges.items() %}
        sum(case when charge = '{{ charge }}' then runs else 0 end) as {{ name }},
        {%- endfor %}
        string_agg(
            case when charge = 'on_demand' then concat(cast(run_hour as string), ':', cast(runs as string)) end,
            ',' order by run_hour, jobs.runs
        ) as billed_runs_by_hour,
        sum(bytes_billed) as bytes_billed, sum(reserved_bytes) as reserved_bytes, sum(slot_ms) as slot_ms,
        sum({{ as_numeric('usd_per_tib * bytes_billed') }}) as priced_bytes
    from {{ 'counted_once' if may_overlap else ref('stg_bigquery_jobs') }} as jobs
    where {{ in_window('usage_date') }}
    group by usage_date, query_id, owner
)

-- Cache hits and failures are free. Runs on a reservation, or with hidden bytes, cost an unknown amount.
{% set when_none_billed = 'case when reserved_runs + unknown_runs = 0 then 0 end' %}
select
    usage_date, query_id, owner, owner_kind, project, statement_type, table_ids,
    runs, {{ charges | join(', ') }}, billed_runs_by_hour, reserved_bytes, slot_ms,
    coalesce(bytes_billed, {{ when_none_billed }}) as bytes_billed,
    -- Jobs do not show commitments or credits, so each way of counting gives the list price.
    {% for name in ['cost_usd', 'amortized_cost_usd', 'underlying_cost_usd'] %}
    coalesce({{ share_of('priced_bytes', 1, 2 ** 40) }}, {{ when_none_billed }}) as {{ name }},
    {% endfor %}
    0 as promotional_credit_usd,
    substr(min(query_text) over (partition by usage_date, query_id), 1, 200) as summary,
    min(query_text) over (partition by usage_date, query_id) as query_text
from days
{% else %}
{{ no_rows() }}
{% endif %}
