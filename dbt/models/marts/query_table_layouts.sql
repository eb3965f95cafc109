-- One row per table and day on which its layout was read.
-- Built with the costs, not hourly with the queries: a layout is read once a day, and each build is paid for.
{% if staging_models('queries') %}
{% set columns = [
    'table_id', 'column_types', 'partition_column', 'clustering_columns', 'requires_partition_filter',
    'partition_expiration_days', 'partition_count', 'total_bytes', 'recent_bytes',
] %}
select usage_date, {{ columns | join(', ') }}
from {{ committed_rows('bigquery_jobs_layouts_raw', columns) }} as committed
-- Two sources may both have looked at a table.
where true
qualify row_number() over (partition by usage_date, table_id order by source, scope) = 1
{% else %}
{{ no_rows() }}
{% endif %}
