select usage_date, cost_usd
from {{ ref('daily_cost_by_owner') }}
where {{ in_window('usage_date') }} and owner = 'nobody' and cost_usd != 0
