-- One row per day, service and target: the last 30 days against the 30 before.
{% set counted = [
    {'cost': 'cost_usd', 'estimate': 'estimated_cost_usd', 'prefix': ''},
    {'cost': 'amortized_cost_usd', 'estimate': 'estimated_amortized_usd', 'prefix': 'amortized_'},
    {'cost': 'underlying_cost_usd', 'estimate': 'estimated_underlying_usd', 'prefix': 'underlying_'},
    {'cost': 'gross_cost_usd', 'estimate': 'estimated_gross_usd', 'prefix': 'gross_'},
] %}
with pairs as (
    -- The change counts a day only if it and the day 30 before are both whole, or a late vendor would be a saving.
    select later.vendor, later.usage_date as later_date, earlier.usage_date as earlier_date
    from {{ ref('vendor_days') }} as later
    inner join {{ ref('vendor_days') }} as earlier
        on later.vendor = earlier.vendor and later.usage_date = {{ plus_days('earlier.usage_date', 30) }}
    where
        later.is_final and later.has_apps and later.is_split
        and earlier.is_final and earlier.has_apps and earlier.is_split
),

aged as (
    select
        days.day as as_of_date, daily.vendor, daily.service, daily.env, daily.app, daily.charge_category,
        daily.cost_basis, daily.cost_usd, daily.amortized_cost_usd, daily.underlying_cost_usd, daily.gross_cost_usd,
        daily.promotional_credit_usd, daily.unexplained_usd,
        {{ days_from('daily.usage_date', 'days.day') }} as age,
        as_later.vendor is not null as is_later,
        as_earlier.vendor is not null as is_earlier
    from {{ ref('daily_cost_by_app_service') }} as daily
    left join pairs as as_later on daily.vendor = as_later.vendor and daily.usage_date = as_later.later_date
    left join pairs as as_earlier on daily.vendor = as_earlier.vendor and daily.usage_date = as_earlier.earlier_date
    cross join {{ window_days() }} as days
    where {{ in_window('daily.usage_date', days_before=59) }}
),

costs as (
    select
        as_of_date, vendor, service, env, app,
        {% for each in counted %}
            sum(case when age < 30 then {{ each.cost }} else 0 end) as {{ each.cost }},
            sum(case when age < 30 and cost_basis = 'estimated' then {{ each.cost }} else 0 end) as {{ each.estimate }},
            sum(case when age >= 30 then {{ each.cost }} else 0 end) as previous_{{ each.cost }},
            sum(case
                when age < 30 and is_later then {{ each.cost }}
                when age >= 30 and is_earlier then -{{ each.cost }}
                else 0
            end) as {{ each.prefix }}change_usd,
        {% endfor %}
        sum(case when age < 30 then promotional_credit_usd else 0 end) as promotional_credit_usd,
        sum(case when age < 30 then unexplained_usd else 0 end) as unexplained_usd,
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
            days.day as as_of_date, vendor, is_complete and has_apps as is_complete, is_delivered, has_fees,
            {{ days_from('usage_date', 'days.day') }} as age
        from {{ ref('vendor_days') }}
        cross join {{ window_days() }} as days
    ) as vendor_ages
    where age >= 0
    group by as_of_date, vendor
),

ranked as (
    select
        costs.*,
        {% for each in counted %}
            greatest(sum({{ each.cost }}) over (partition by costs.as_of_date), 0) as total_{{ each.cost }},
        {% endfor %}
        row_number() over (
            partition by costs.as_of_date
            order by underlying_cost_usd desc, costs.vendor asc, service asc, env asc, app asc
        ) as cost_rank,
        -- A fee that the vendor did not report in the days before would read as a rise.
        has_previous and (has_fees or not is_fee) as is_comparable,
        has_recent,
        coalesce(is_complete, false) as is_complete
    from costs
    left join known on costs.as_of_date = known.as_of_date and costs.vendor = known.vendor
)

select
    as_of_date, cost_rank, vendor, service, env, app,
    {% for each in counted %}
        {{ each.cost }},
        {{ each.estimate }},
        {{ divide(each.cost, 'total_' ~ each.cost) }} as {{ each.prefix }}share,
        case when is_comparable then previous_{{ each.cost }} end as previous_{{ each.cost }},
        case when is_comparable and has_recent then {{ each.prefix }}change_usd end as {{ each.prefix }}change_usd,
    {% endfor %}
    promotional_credit_usd, unexplained_usd, is_complete
from ranked
