-- One row per day on which we expect a vendor within a source, and whether the ledger has that day.
{{ config(materialized='ephemeral') }}

with delivered as (
    select
        source, vendor, usage_date,
        max(case when is_final then 1 else 0 end) as final_loads
    from {{ current_loads() }} as loads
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
        from {{ duplicates('drop_day') }} as copies
        inner join delivered
            on copies.other_source = delivered.source and copies.vendor = delivered.vendor
            and copies.usage_date = delivered.usage_date
        {% endif %}
    ) as own_and_others
    group by source, vendor, usage_date
)

select
    days.usage_date, days.source, days.vendor, days.role, days.fees_from,
    case known.final_loads when 1 then 'final' when 0 then 'unfinished' else 'missing' end as status,
    days.usage_date >= coalesce(days.fees_from, days.usage_date) as has_fees
from {{ expected_days() }} as days
left join known on days.source = known.source and days.vendor = known.vendor and days.usage_date = known.usage_date
