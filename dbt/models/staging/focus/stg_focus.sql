-- One row per FOCUS row, at its billed cost. A charge that spans days is booked whole on its first.
{% set columns = [
    'vendor', 'account', 'sub_account', 'service', 'service_category', 'sku', 'resource_id', 'region',
    'consumed_quantity', 'consumed_unit', 'pricing_quantity', 'pricing_unit', 'usage_start', 'usage_end',
    'charge_category', 'cost', 'cost_in_usd', 'currency', 'units_per_usd', 'cost_basis', 'invoice_month', 'labels',
] %}
{% set charge_category %}
    case lower(charge_category)
        when 'purchase' then 'fee'
        when 'tax' then 'tax'
        when 'credit' then 'credit'
        when 'adjustment' then 'adjustment'
        else 'usage'
    end
{% endset %}

select
    {{ line_item(
        vendor='vendor',
        account='account',
        project='sub_account',
        service='service',
        service_category='service_category',
        sku='sku',
        resource_id='resource_id',
        region='region',
        usage_amount='coalesce(consumed_quantity, pricing_quantity)',
        usage_unit='case when consumed_quantity is null then pricing_unit else consumed_unit end',
        usage_start='usage_start',
        usage_end='usage_end',
        charge_category=charge_category,
        gross_cost="case when lower(charge_category) = 'credit' then 0 else coalesce(cost_in_usd, cost) end",
        cost='coalesce(cost_in_usd, cost)',
        currency='currency',
        units_per_usd='case when cost_in_usd is null then units_per_usd else 1 end',
        cost_basis="case when cost_basis = 'estimated' then 'estimated' else 'billed' end",
        invoice_month='invoice_month',
        labels='labels',
    ) }}
from {{ committed_rows('focus_cost_and_usage_raw', columns) }} as committed
