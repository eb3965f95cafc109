-- One row per day, file, type, app, merchant and user.
select usage_date, event_type, app, merchant_id, user_id, events
from {{ committed_rows('events_daily_raw', ['event_type', 'app', 'merchant_id', 'user_id', 'events']) }} as committed
