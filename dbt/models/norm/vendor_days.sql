-- One row per day and vendor of cost, across that vendor's sources.
{{ config(materialized='ephemeral') }}

select
    usage_date,
    vendor,
    count(case when status != 'missing' then 1 end) > 0 as has_data,
    count(case when status = 'missing' then 1 end) = 0 as is_delivered,
    count(case when status != 'final' then 1 end) = 0 as is_complete,
    count(case when not has_fees then 1 end) = 0 as has_fees
from {{ ref('source_days') }}
where role = 'cost'
group by usage_date, vendor
