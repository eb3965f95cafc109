-- Product events counted by day before any join: one row per day, type, app and merchant.
{% if staging_models('events') %}
select usage_date, event_type, app, merchant_id, sum(events) as events
from {{ ref('stg_events') }}
where {{ in_window('usage_date') }}
group by usage_date, event_type, app, merchant_id
{% else %}
{{ no_rows() }}
{% endif %}
