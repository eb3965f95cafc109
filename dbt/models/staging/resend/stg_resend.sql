-- Two rows per day and domain: its share of the day's part of the plan fee, and of the day's overage. Overage is
-- sold in whole blocks of 1,000, so a day costs the blocks that it opens, and a cycle's days sum to its invoice.
{%- set blocks -%}
    cast(ceil(greatest(%s - included_emails, 0) / 1000) as int64)
{%- endset %}
{%- set included -%}
    least(sum(sent) over (partition by source, usage_date), greatest(included_emails - sent_earlier, 0))
{%- endset %}

with plans as (
    {{ literal_rows(sources_of('resend'), {
        'name': 'string', 'monthly_fee_usd': 'numeric', 'included_emails': 'int64', 'overage_usd_per_1000': 'numeric',
    }) }}
),

domains as (
    select
        source, usage_date, load_id, line_id,
        {{ payload_text('domain_name', 'domain_id') }} as domain_name,
        -- Broadcasts are billed by contact, and use none of the plan's emails.
        cast({{ payload_text('sent') }} as int64)
        - coalesce(cast({{ payload_text('_broadcast') }} as int64), 0) as sent,
        cast({{ payload_text('_sent_earlier') }} as int64) as sent_earlier,
        {{ days_from('cast(' ~ payload_text('_cycle_start') ~ ' as date)', 'usage_date') }} as days_before,
        cast({{ payload_text('_cycle_days') }} as int64) as cycle_days
    from {{ committed_rows('resend_daily_volume_raw') }} as committed
),

-- On a day without such mail, its first row takes the whole of the fee. With no mail at all, that has no domain.
weighted as (
    select
        source, usage_date, load_id, line_id, domain_name, sent,
        case
            when line_id = 0 and sum(sent) over (partition by source, usage_date) = 0 then 1 else sent
        end as weight,
        sum(sent) over (partition by source, usage_date order by line_id) - sent as weight_before,
        greatest(sum(sent) over (partition by source, usage_date), 1) as day_weight,
        {{ part_of('monthly_fee_usd', 'days_before', 1, 'cycle_days') }} as day_fee,
        overage_usd_per_1000 * (
            {{ blocks | format('sent_earlier + sum(sent) over (partition by source, usage_date)') }}
            - {{ blocks | format('sent_earlier') }}
        ) as day_overage,
        -- The plan's own emails, at the price of further ones.
        {{ share_of('overage_usd_per_1000', included, 1000) }} as day_allowance
    from domains
    inner join plans on domains.source = plans.name
),

kinds as (
    select 'fee' as kind
    union all
    select 'usage' as kind
)

select
    {{ line_item(
        line_key="concat(kind, '-', cast(line_id as string))",
        vendor="'resend'",
        project='domain_name',
        service="'Email'",
        sku="case kind when 'fee' then 'Plan fee' else 'Emails sent' end",
        resource_id='domain_name',
        usage_amount="case kind when 'usage' then sent end",
        usage_unit="case kind when 'usage' then 'emails' end",
        charge_category='kind',
        cost=part_of("case kind when 'fee' then day_fee else day_overage end", 'weight_before', 'weight', 'day_weight'),
        allowance=part_of("case kind when 'fee' then 0 else -day_allowance end", 'weight_before', 'weight', 'day_weight'),
        cost_basis="'estimated'",
        labels=labels_of({'domain': 'domain_name'}),
    ) }}
from weighted
cross join kinds
where (kind = 'fee' and weight > 0) or sent > 0
