-- One row per table and day on which its layout was read.
-- A view of all history, because storing it would add paid queries to every hourly build.
{% if staging_models('queries') %}
{% set first_day = build_input('window', {'history_start': '2000-01-01'}).history_start %}
with loads as (
    select source, usage_date, load_id
    from {{ source('ops', 'load_ledger') }}
    where raw_table = 'bigquery_jobs_layouts_raw'
    qualify row_number() over (partition by source, usage_date order by sequence desc) = 1
)

select
    stored.usage_date, stored.table_id, stored.column_types, stored.partition_column, stored.clustering_columns,
    stored.requires_partition_filter, stored.partition_expiration_days, stored.partition_count,
    stored.total_bytes, stored.recent_bytes
from {{ source('billing_raw', 'bigquery_jobs_layouts_raw') }} as stored
inner join loads
    on stored.source = loads.source and stored.usage_date = loads.usage_date and stored.load_id = loads.load_id
where stored.usage_date >= date '{{ first_day }}'
{% else %}
{{ no_rows() }}
{% endif %}
