-- One row per usage row as Cloudflare priced it, and one per subscription and day with that day's part of the fee.
with metered as (
    select
        source, usage_date, load_id, line_id, payload,
        {{ payload_text('ZoneName', 'ZoneId') }} as zone_name,
        {{ payload_text('SubscriptionId') }} as subscription,
        -- The name ends in the free allowance, in brackets, which changes with the plan.
        regexp_replace({{ payload_text('ServiceName') }}, ' *[(][^()]*[)]$', '') as meter,
        lower({{ payload_text('ChargeCategory') }}) as category,
        {{ payload_number('BilledCost') }} as billed
    from {{ committed_rows('cloudflare_invoice_line_items_raw') }} as committed
),

fees as (
    select
        source, usage_date, load_id, scope, payload,
        {{ payload_text('id') }} as subscription,
        {{ payload_text('zone') }} as zone_name,
        {{ payload_number('price') }} as price,
        cast({{ payload_text('period_start') }} as date) as period_start,
        cast({{ payload_text('period_end') }} as date) as period_end
    from {{ committed_rows('cloudflare_subscription_fees_raw') }} as committed
)

select
    {{ line_item(
        vendor="'cloudflare'",
        account=payload_text('BillingAccountId'),
        project='zone_name',
        service='coalesce(' ~ payload_text('ServiceFamilyName') ~ ', meter)',
        sku='meter',
        resource_id='zone_name',
        usage_amount=payload_number('ConsumedQuantity'),
        usage_unit=payload_text('ConsumedUnit', 'PricingUnit'),
        usage_start=payload_text('ChargePeriodStart'),
        usage_end=payload_text('ChargePeriodEnd'),
        charge_category="case when category in ('tax', 'credit', 'adjustment') then category else 'usage' end",
        gross_cost="case when category = 'credit' then 0 else billed end",
        cost='billed',
        promotional_credit="case when category = 'credit' then billed else 0 end",
        allowance='coalesce(' ~ payload_number('_allowance') ~ ', 0)',
        list_cost='billed',
        currency=payload_text('BillingCurrency'),
        cost_basis="'billed'",
        labels=labels_of({'subscription': 'subscription', 'zone': 'zone_name'}),
    ) }}
from metered
union all
select
    {{ line_item(
        line_key="concat('fee-', scope)",
        vendor="'cloudflare'",
        account=payload_text('account_id'),
        project='zone_name',
        service="'Subscription'",
        sku=payload_text('plan'),
        resource_id='zone_name',
        charge_category="'fee'",
        cost=part_of('price', days_from('period_start', 'usage_date'), 1, days_from('period_start', 'period_end')),
        cost_basis="'estimated'",
        labels=labels_of({'subscription': 'subscription', 'zone': 'zone_name'}),
    ) }}
from fees
