-- One row per day, service and target: the last 30 days against the 30 before.
with pairs as (
    -- The change counts a day only if it and the day 30 before are both whole, or a late vendor would be a saving.
    select later.vendor, later.usage_date as later_date, earlier.usage_date as earlier_date
    from {{ ref('vendor_days') }} as later
    inner join {{ ref('vendor_days') }} as earlier
        on later.vendor = earlier.vendor and later.usage_date = {{ plus_days('earlier.usage_date', 30) }}
    where later.is_final and earlier.is_final
),

aged as (
    select
        days.day as as_of_date, daily.vendor, daily.service, daily.env, daily.app, daily.charge_category,
        daily.gross_cost_usd, daily.cost_usd, daily.estimated_cost_usd,
        {{ days_from('daily.usage_date', 'days.day') }} as age,
        case when as_later.vendor is null then 0 else daily.cost_usd end as later_usd,
        case when as_earlier.vendor is null then 0 else daily.cost_usd end as earlier_usd
    from {{ ref('daily_cost_by_app_service') }} as daily
    left join pairs as as_later on daily.vendor = as_later.vendor and daily.usage_date = as_later.later_date
    left join pairs as as_earlier on daily.vendor = as_earlier.vendor and daily.usage_date = as_earlier.earlier_date
    cross join {{ window_days() }} as days
    where {{ in_window('daily.usage_date', days_before=59) }}
),

costs as (
    select
        as_of_date, vendor, service, env, app,
        sum(case when age < 30 then gross_cost_usd else 0 end) as gross_cost_usd,
        sum(case when age < 30 then cost_usd else 0 end) as cost_usd,
        sum(case when age < 30 then estimated_cost_usd else 0 end) as estimated_cost_usd,
        sum(case when age >= 30 then cost_usd else 0 end) as previous_cost_usd,
        sum(case when age < 30 then later_usd else -earlier_usd end) as change_usd,
        count(case when charge_category = 'fee' then 1 end) > 0 as is_fee
    from aged
    where age between 0 and 59
    group by as_of_date, vendor, service, env, app
),

known as (
    select
        as_of_date,
        vendor,
        count(case when age < 30 and not is_complete then 1 end) = 0 as is_complete,
        -- The last three days are normally still on their way.
        count(case when age between 3 and 29 and not is_delivered then 1 end) = 0 as has_recent,
        count(case when age between 30 and 59 and is_delivered then 1 end) = 30 as has_previous,
        count(case when age < 60 and not has_fees then 1 end) = 0 as has_fees
    from (
        select
            days.day as as_of_date, vendor, is_complete, is_delivered, has_fees,
            {{ days_from('usage_date', 'days.day') }} as age
        from {{ ref('vendor_days') }}
        cross join {{ window_days() }} as days
    ) as vendor_ages
    where age >= 0
    group by as_of_date, vendor
),

ranked as (
    select
        as_of_date, vendor, service, env, app, gross_cost_usd, cost_usd, estimated_cost_usd,
        previous_cost_usd, change_usd, is_fee,
        row_number() over (
            partition by as_of_date order by cost_usd desc, vendor asc, service asc, env asc, app asc
        ) as cost_rank,
        greatest(sum(cost_usd) over (partition by as_of_date), 0) as total_usd
    from costs
)

select
    ranked.as_of_date, cost_rank, ranked.vendor, service, env, app, gross_cost_usd, cost_usd, estimated_cost_usd,
    {{ divide('cost_usd', 'total_usd') }} as share,
    -- A fee that the vendor did not report in the days before would read as a rise.
    case when has_previous and (has_fees or not is_fee) then previous_cost_usd end as previous_cost_usd,
    case when has_previous and (has_fees or not is_fee) and has_recent then change_usd end as change_usd,
    coalesce(is_complete, false) as is_complete
from ranked
left join known on ranked.as_of_date = known.as_of_date and ranked.vendor = known.vendor
