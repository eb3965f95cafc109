-- One row per day and merchant: the month so far. Revenue and cost cover the same days, those on which both are final.
{{ config(enabled=staging_models('revenue') | length > 0) }}
{% set back, start = days_into_month(), "date '" ~ window_bounds()[0] ~ "'" %}
{% set bit = 'cast(1 as int64)' %}

with feeds as (
    select
        usage_date,
        -- A bill can be awaited for weeks. Like an unknown fee, it leaves the day counted but not complete.
        -- The report adds what takes a clock and the sheet's bills: how much is awaited, and whether it is overdue.
        min(status = 'final' or (status = 'unfinished' and {{ keeps_bills() }})) as is_final,
        min(status != 'missing') as is_delivered,
        min({{ day_is_complete() }}) as is_complete
    from {{ ref('daily_source_status') }}
    where {{ in_window('usage_date', back) }}
    group by usage_date
    having count(case when role = 'cost' then 1 end) > 0
),

-- The days before the window get no rows of their own, so they are summed into its first.
days as (
    select
        calendar.day, greatest(calendar.day, {{ start }}) as as_of_date,
        {{ month_start('calendar.day') }} as month_start,
        loads.usage_date is not null as has_revenue,
        loads.usage_date is not null and coalesce(feeds.is_final, false) as is_counted,
        coalesce(feeds.is_delivered, false) as is_delivered,
        coalesce(feeds.is_complete, false) as is_complete
    from {{ window_days(back) }} as calendar
    left join feeds on calendar.day = feeds.usage_date
    left join {{ current_loads(back) }} as loads
        on calendar.day = loads.usage_date and loads.raw_table = 'revenue_lines_raw' and loads.proves_day
),

months as (
    select
        day, month_start, has_revenue, is_counted,
        extract(day from day) as days_elapsed,
        count(case when is_counted then 1 end) over so_far as days_counted,
        count(case when is_counted and is_complete then 1 end) over so_far as days_complete,
        count(case when not is_delivered then 1 end) over so_far as days_undelivered,
        min(case when is_counted then day end) over so_far as first_counted,
        max(case when is_counted then day end) over so_far as last_counted
    from days
    window so_far as (partition by month_start order by day)
),

-- Runs of like days, so that an invoice is divided once for each run and not for each day.
runs as (
    select as_of_date, month_start, is_counted, min(day) as run_start, {{ plus_days('max(day)', 1) }} as run_end
    from (
        select
            day, as_of_date, month_start, is_counted,
            extract(day from day) - row_number() over (partition by as_of_date, is_counted order by day) as run
        from days
        where has_revenue
    ) as numbered
    group by as_of_date, month_start, is_counted, run
),

earned as (
    select
        as_of_date, month_start, is_counted, {{ margin_merchant() }} as merchant_id, revenue_usd,
        period_start, period_end, {{ days_from('period_start', 'period_end') }} as period_days,
        {{ days_from('period_start', 'greatest(period_start, run_start)') }} as days_before,
        {{ days_from('period_start', 'least(period_end, run_end)') }} as days_through,
        -- A bit for each day of the month, so that periods which overlap count a day once.
        ({{ bit }} << ({{ days_from('month_start', 'least(period_end, run_end)') }}))
        - ({{ bit }} << ({{ days_from('month_start', 'greatest(period_start, run_start)') }})) as day_bits
    from {{ ref('stg_revenue') }}
    inner join runs on period_start < run_end and period_end > run_start
),

parts as (
    select
        as_of_date, month_start, merchant_id, is_counted,
        {{ share_of('revenue_usd', 'days_through', 'period_days') }}
        - {{ share_of('revenue_usd', 'days_before', 'period_days') }} as revenue,
        case when is_counted and period_days = 1 and revenue_usd > 0 then revenue_usd end as unspread,
        case when revenue_usd is null then 1 end as unpriced,
        case when is_counted and period_days > 1 and revenue_usd >= 0 then period_start end as invoiced_from,
        case when is_counted and period_days > 1 and revenue_usd >= 0 then period_end end as invoiced_until,
        case when is_counted and revenue_usd >= 0 then day_bits else 0 end as invoiced_bits,
        {{ as_numeric(0) }} as cost, {{ as_numeric(0) }} as estimated
    from earned
    union all
    select
        as_of_date, month_start, merchant_id, is_counted,
        null as revenue, null as unspread, null as unpriced, null as invoiced_from, null as invoiced_until,
        0 as invoiced_bits,
        sum(underlying_cost_usd) as cost, sum(estimated_underlying_usd) as estimated
    from {{ ref('daily_serving_cost_by_merchant') }} as costs
    inner join days on costs.usage_date = days.day
    where {{ in_window('costs.usage_date', back) }}
    group by as_of_date, month_start, merchant_id, is_counted
    union all
    -- The line `overhead` is always there, so that every day has a row that says how the month stands.
    select
        as_of_date, month_start, 'overhead' as merchant_id, is_counted,
        null as revenue, null as unspread, null as unpriced, null as invoiced_from, null as invoiced_until,
        0 as invoiced_bits,
        0 as cost, 0 as estimated
    from days
),

{% set sums = {
    'revenue': 'sum(case when is_counted then revenue end)',
    'other_revenue': 'sum(case when not is_counted then revenue end)',
    'unspread': 'sum(unspread)',
    'cost': 'sum(case when is_counted then cost else 0 end)',
    'other_cost': 'sum(case when is_counted then 0 else cost end)',
    'estimated': 'sum(case when is_counted then estimated else 0 end)',
    'other_estimated': 'sum(case when is_counted then 0 else estimated end)',
    'unpriced': 'max(unpriced)',
    'invoiced_from': 'min(invoiced_from)',
    'invoiced_until': 'max(invoiced_until)',
} %}
added as (
    select
        as_of_date, month_start, merchant_id, bit_count(bit_or(invoiced_bits)) as days_invoiced,
        {% for name, sql in sums.items() %}
        {{ sql }} as {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from parts
    group by as_of_date, month_start, merchant_id
),

merchants as (
    select month_start, merchant_id, min(as_of_date) as since from added group by 1, 2
),

so_far as (
    select
        months.day as as_of_date, merchants.merchant_id, has_revenue, is_counted, days_elapsed, days_counted,
        days_complete, first_counted, last_counted,
        days_counted = 0 and days_undelivered = 0 as shows_all_cost,
        sum(days_invoiced) over month_so_far as days_invoiced,
        {% for name, sql in sums.items() %}
        {{ sql[:3] }}({{ name }}) over month_so_far as {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from merchants
    inner join months on merchants.month_start = months.month_start and merchants.since <= months.day
    left join added on months.day = added.as_of_date and merchants.merchant_id = added.merchant_id
    window month_so_far as (partition by merchants.month_start, merchants.merchant_id order by months.day)
),

-- Until a day counts there is no margin, and each side shows what is known of it.
shown as (
    select
        as_of_date, merchant_id, has_revenue, is_counted, days_elapsed, days_counted,
        days_complete = days_elapsed as is_complete,
        merchant_id in ('unallocated', 'overhead') as is_line,
        case
            when unpriced is not null then null when days_counted = 0 then other_revenue else revenue
        end as revenue_usd,
        coalesce(unspread, 0) as unspread_revenue_usd,
        case when days_counted > 0 then coalesce(other_revenue, 0) else 0 end as uncounted_revenue_usd,
        {% for name, column in {'cost': 'underlying_cost_usd', 'estimated': 'estimated_underlying_usd'}.items() %}
        case
            {% if not staging_models('events') %}
            when merchant_id not in ('unallocated', 'overhead') then null
            {% endif %}
            when days_counted > 0 then {{ name }}
            when shows_all_cost then other_{{ name }}
        end as {{ column }},
        {% endfor %}
        case when shows_all_cost then 0 else other_cost end as uncounted_cost_usd,
        days_invoiced > 0 as has_invoice,
        -- Periods that are written with their last day, as the 15th to the 14th, leave one day between them.
        invoiced_from is not null and (
            invoiced_from > first_counted or invoiced_until <= last_counted or days_invoiced < days_counted - 1
        ) as is_partly_invoiced
    from so_far
)

select
    as_of_date, {{ month_text('as_of_date') }} as month, merchant_id,
    revenue_usd, underlying_cost_usd, estimated_underlying_usd,
    case
        when days_counted > 0 and is_line then coalesce(revenue_usd, 0) - underlying_cost_usd
        -- A credit note lowers the month's revenue, but does not say what its merchant pays.
        when has_invoice then revenue_usd - underlying_cost_usd
    end as margin_usd,
    is_partly_invoiced, unspread_revenue_usd, uncounted_revenue_usd, uncounted_cost_usd,
    days_counted, days_elapsed, is_complete, is_counted, has_revenue
from shown
