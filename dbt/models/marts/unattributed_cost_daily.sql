-- One row per day and vendor. Shares are by absolute cost, so that credits cannot hide a gap.
{% set parts = {
    'unattributed_cost_usd': 'cost_usd',
    'unattributed_underlying_cost_usd': 'underlying_cost_usd',
    'unattributed_gross_usd': 'absolute_gross_usd',
    'unattributed_absolute_usd': 'absolute_cost_usd',
} %}
with totals as (
    select
        usage_date,
        vendor,
        {{ cost_sums('unattributed_cost_daily') }},
        {% for part, whole in parts.items() %}
        sum(case when 'unattributed' in (env, app) then {{ whole }} else 0 end) as {{ part }},
        {% endfor %}
        sum(absolute_gross_usd) as absolute_gross_usd,
        sum(absolute_cost_usd) as absolute_cost_usd
    from {{ ref('daily_cost_by_app_service') }}
    where {{ in_window('usage_date') }}
    group by usage_date, vendor
)

select
    usage_date, vendor, {{ measures('unattributed_cost_daily') | join(', ') }},
    {{ parts | join(', ') }}, absolute_gross_usd, absolute_cost_usd,
    {{ divide('unattributed_gross_usd', 'absolute_gross_usd') }} as unattributed_share,
    {{ divide('unattributed_absolute_usd', 'absolute_cost_usd') }} as unattributed_absolute_share
from totals
