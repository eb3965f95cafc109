-- One row per day on which we expect a vendor within a source, over the window and the two months before.
{{ config(materialized='ephemeral') }}

with feeds as (
    {{ literal_rows(
        build_input('feeds'),
        {
            'source': 'string', 'vendor': 'string', 'role': 'string',
            'first_day': 'date', 'last_day': 'date', 'fees_from': 'date'
        }
    ) }}
),

delivered as (
    select
        source, vendor, usage_date,
        max(case when is_final then 1 else 0 end) as final_loads
    from {{ current_loads(days_before=62) }} as loads
    where proves_day
    group by source, vendor, usage_date
),

-- A source that is only a copy of another has each day that the other has.
known as (
    select source, vendor, usage_date, max(final_loads) as final_loads
    from (
        select source, vendor, usage_date, final_loads from delivered
        {% if duplicates_are_possible() %}
        union all
        select copies.source, copies.vendor, copies.usage_date, delivered.final_loads
        from {{ duplicates('drop_day', days_before=62) }} as copies
        inner join delivered
            on copies.other_source = delivered.source and copies.vendor = delivered.vendor
            and copies.usage_date = delivered.usage_date
        {% endif %}
    ) as own_and_others
    group by source, vendor, usage_date
)

select
    days.day as usage_date, feeds.source, feeds.vendor, feeds.role,
    case known.final_loads when 1 then 'final' when 0 then 'unfinished' else 'missing' end as status,
    days.day >= coalesce(feeds.fees_from, days.day) as has_fees
from {{ window_days(days_before=62) }} as days
cross join feeds
left join known on feeds.source = known.source and feeds.vendor = known.vendor and days.day = known.usage_date
where days.day >= feeds.first_day and days.day <= coalesce(feeds.last_day, days.day)
