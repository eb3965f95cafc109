{# Staging for the sources whose raw tables hold FOCUS rows: `focus`, `aws` and `azure`. #}

{% macro focus_columns() %}
    {{ return([
        'vendor', 'account', 'sub_account', 'service', 'service_category', 'sku', 'resource_id', 'region',
        'consumed_quantity', 'consumed_unit', 'pricing_quantity', 'pricing_unit', 'usage_start', 'usage_end',
        'charge_category', 'charge_description', 'charge_frequency', 'commitment_discount_id', 'cost', 'effective_cost',
        'list_cost', 'credits', 'cost_in_usd', 'effective_cost_in_usd', 'currency', 'units_per_usd', 'cost_basis',
        'invoice_month', 'labels', 'project_labels',
    ]) }}
{% endmacro %}

{# One line item for each of `rows`, which have `focus_columns`. Its billed cost is booked whole on its first day. #}
{% macro focus_line_items(rows) %}
{% set charge_category %}
    case category
        when 'purchase' then 'fee'
        when 'tax' then 'tax'
        when 'credit' then 'credit'
        when 'adjustment' then 'adjustment'
        else 'usage'
    end
{% endset %}
{% set charge_frequency %}
    case lower(charge_frequency)
        when 'one-time' then 'One-Time' when 'recurring' then 'Recurring' when 'usage-based' then 'Usage-Based'
    end
{% endset %}
-- A Credit row is a grant, unless it gives money back. Google has no such rows, and nets its credits off the usage.
{% set promotional_credit %}
    case
        when category = 'credit' and lower(coalesce(charge_description, '')) not like '%refund%' then amortized
        else promotions
    end
{% endset %}
-- Usage, tax and credits of up to a month are often the amount so far, which says nothing of the days ahead.
{% set prepaid_until %}
    case
        when
            coalesce(effective_cost, cost) != 0 and period_days > case when category = 'purchase' then 1 else 31 end
            then {{ plus_days('usage_date', 'period_days') }}
    end
{% endset %}

with stored as (
    select
        source, usage_date, load_id, line_id, {{ focus_columns() | join(', ') }},
        lower(charge_category) as category,
        case when credits is null then 0 else {{ credit_sum('credits') }} end as all_credits,
        {{ promotional_credits('credits') }} as promotions,
        {{ whole_days('usage_start', 'usage_end') }} as period_days,
        cost_in_usd is not null as is_in_usd,
        case
            when cost_in_usd != 0 then {{ divide('cost', 'cost_in_usd') }}
            when effective_cost_in_usd != 0 then {{ divide('effective_cost', 'effective_cost_in_usd') }}
        end as azures_rate
    from {{ rows }} as committed
),

{% set as_billed_in_usd %}
    case when %(amount)s = cost then cost_in_usd else {{ divide('%(amount)s', 'azures_rate') }} end
{% endset %}
amounts as (
    select
        stored.*,
        case when is_in_usd then cost_in_usd else cost end as billed,
        case
            when not is_in_usd then coalesce(effective_cost, cost)
            else coalesce(effective_cost_in_usd, {{ as_billed_in_usd | format(amount='effective_cost') }}, cost_in_usd)
        end as amortized,
        case when is_in_usd then {{ as_billed_in_usd | format(amount='list_cost') }} else list_cost end as listed
    from stored
)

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
        charge_frequency=charge_frequency,
        commitment_id='commitment_discount_id',
        gross_cost="case when category = 'credit' then 0 else billed - all_credits end",
        cost='billed',
        amortized_cost='amortized',
        promotional_credit=promotional_credit,
        allowance='all_credits - promotions - ' ~ commitment_credits('credits'),
        list_cost='coalesce(listed, billed)',
        prepaid_until=prepaid_until,
        currency='currency',
        units_per_usd='case when is_in_usd then 1 else units_per_usd end',
        cost_basis="case when cost_basis = 'estimated' then 'estimated' else 'billed' end",
        invoice_month='invoice_month',
        labels='labels',
        project_labels='project_labels',
    ) }}
from amounts
{% endmacro %}
