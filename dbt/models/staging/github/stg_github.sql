-- One row per usage line. Net is zero until the plan's allowance runs out; gross shows the use all along.
with items as (
    select
        source, usage_date, load_id, line_id, payload,
        {{ payload_text('organizationName', '_account') }} as owner_name,
        -- Documented as owner/name, but often only the name.
        regexp_replace({{ payload_text('repositoryName') }}, '^.*/', '') as repository,
        {{ payload_text('_cost_center') }} as cost_center
    from {{ committed_rows('github_usage_items_raw') }} as committed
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
        cost_basis="'billed'",
        invoice_month=month_text('usage_date'),
        labels=labels_of({'cost_center': 'cost_center', 'organization': 'owner_name', 'repository': 'repository'}),
    ) }}
from items
