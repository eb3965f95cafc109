-- One row per usage line, and per day for the plan's filled seats and its unfilled ones. Net is zero until the plan's
-- allowance runs out; gross shows the use all along.
with items as (
    select
        source, usage_date, load_id, line_id, payload,
        {{ payload_text('organizationName', '_account') }} as owner_name,
        -- Documented as owner/name, but often only the name.
        regexp_replace({{ payload_text('repositoryName') }}, '^.*/', '') as repository,
        {{ payload_text('_cost_center') }} as cost_center
    from {{ committed_rows('github_usage_items_raw') }} as committed
),

prices as (
    {{ literal_rows(sources_of('github'), {'name': 'string', 'seat_usd': 'numeric'}) }}
),

seats as (
    select
        source, usage_date, load_id, payload,
        {{ payload_text('account') }} as owner_name,
        cast({{ payload_text('seats') }} as int64) as paid,
        coalesce(cast({{ payload_text('unfilled') }} as int64), 0) as unfilled,
        seat_usd * cast({{ payload_text('seats') }} as int64) as monthly_usd,
        extract(day from usage_date) - 1 as days_before,
        cast({{ payload_text('days_in_month') }} as int64) as days_in_month
    from {{ committed_rows('github_plan_seats_raw') }} as committed
    inner join prices on committed.source = prices.name
    where seat_usd > 0
),

kinds as (
    select 'seats' as kind
    union all
    select 'unfilled seats' as kind
),

seat_kinds as (
    select
        source, usage_date, load_id, payload, owner_name, paid, kinds.kind,
        case kinds.kind when 'seats' then paid - unfilled else unfilled end as quantity,
        case kinds.kind when 'seats' then 0 else paid - unfilled end as quantity_before,
        {{ part_of('monthly_usd', 'days_before', 1, 'days_in_month') }} as day_usd
    from seats
    cross join kinds
)

select
    {{ line_item(
        vendor="'github'",
        account='owner_name',
        project='repository',
        service='lower(' ~ payload_text('product') ~ ')',
        sku=payload_text('sku'),
        resource_id="case when repository is not null then concat(owner_name, '/', repository) end",
        usage_amount=payload_number('quantity'),
        usage_unit=payload_text('unitType'),
        gross_cost=payload_number('grossAmount'),
        cost=payload_number('netAmount'),
        allowance=payload_number('netAmount') ~ ' - ' ~ payload_number('grossAmount'),
        cost_basis="'billed'",
        invoice_month=month_text('usage_date'),
        labels=labels_of({'cost_center': 'cost_center', 'organization': 'owner_name', 'repository': 'repository'}),
    ) }}
from items
union all
select
    {{ line_item(
        line_key="replace(kind, ' ', '-')",
        vendor="'github'",
        account='owner_name',
        service="'plan'",
        sku=payload_text('plan'),
        resource_id="nullif(kind, 'seats')",
        usage_amount='quantity',
        usage_unit="'seat-days'",
        charge_category="'fee'",
        cost=part_of('day_usd', 'quantity_before', 'quantity', 'paid'),
        cost_basis="'estimated'",
        labels=labels_of({'organization': 'owner_name'}),
    ) }}
from seat_kinds
where quantity > 0
