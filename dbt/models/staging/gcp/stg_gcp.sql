-- One row per row of the export. Its credits lower its own net cost, and tax is a row of its own.
{% set columns = [
    'account', 'project', 'service', 'sku', 'resource_name', 'resource_global_name', 'location', 'region',
    'usage_start', 'usage_end', 'usage_amount', 'usage_unit', 'cost', 'credit_amount', 'currency',
    'units_per_usd', 'cost_type', 'invoice_month', 'labels', 'project_labels', 'credits', 'cost_at_list',
] %}
{% set charge_category %}
    case lower(cost_type)
        when 'tax' then 'tax'
        when 'adjustment' then 'adjustment'
        when 'rounding_error' then 'adjustment'
        else 'usage'
    end
{% endset %}

with stored as (
    select
        source, usage_date, load_id, line_id, {{ columns | join(', ') }},
        {{ promotional_credits('credits') }} as promotions
    from {{ committed_rows('gcp_billing_export_raw', columns) }} as committed
)

select
    {{ line_item(
        vendor="'gcp'",
        account='account',
        project='project',
        service='service',
        sku='sku',
        resource_id='coalesce(resource_global_name, resource_name)',
        region='coalesce(region, location)',
        usage_amount='usage_amount',
        usage_unit='usage_unit',
        usage_start='usage_start',
        usage_end='usage_end',
        charge_category=charge_category,
        gross_cost='cost',
        cost='cost + credit_amount',
        promotional_credit='promotions',
        allowance='credit_amount - promotions - ' ~ commitment_credits('credits'),
        list_cost='coalesce(cost_at_list, cost)',
        currency='currency',
        units_per_usd='units_per_usd',
        cost_basis="'billed'",
        invoice_month="substr(invoice_month, 1, 4) || '-' || substr(invoice_month, -2)",
        labels='labels',
        project_labels='project_labels',
    ) }}
from stored
