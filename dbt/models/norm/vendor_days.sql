-- One row per day and vendor of cost, across that vendor's sources. A final day is complete once its fees are known.
{{ config(materialized='ephemeral') }}

{% set statuses = ref('daily_source_status') %}
with typed as (
    {% if feeds_lack_fees(days_before=62) %}
    select usage_date, source, vendor from {{ statuses }}
    where {{ in_window('usage_date', days_before=62) }} and fees = 'typed'
    {% else %}
    {{ literal_rows([], {'usage_date': 'date', 'source': 'string', 'vendor': 'string'}) }}
    {% endif %}
)

select
    days.usage_date,
    days.vendor,
    count(case when status != 'missing' then 1 end) > 0 as has_data,
    count(case when status = 'missing' then 1 end) = 0 as is_delivered,
    count(case when status != 'final' then 1 end) = 0 as is_final,
    count(case when status != 'final' or (not has_fees and typed.source is null) then 1 end) = 0 as is_complete,
    count(case when not has_fees then 1 end) = 0 as has_fees
from {{ ref('source_days') }} as days
left join typed on days.usage_date = typed.usage_date and days.source = typed.source and days.vendor = typed.vendor
where role = 'cost'
group by days.usage_date, days.vendor
