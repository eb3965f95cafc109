-- One row per day, file, type, app, merchant and user. It reaches back a month, for the month's distinct users.
{% set columns = ['event_type', 'app', 'merchant_id', 'user_id', 'events'] %}
select usage_date, event_type, app, merchant_id, user_id, events
from {{ committed_rows('events_daily_raw', columns, days_before=30) }} as committed
