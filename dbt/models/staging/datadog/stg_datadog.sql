-- One row per organization, product and charge type whose running total moved that day.
{% set prepaid_until = 'cast(' ~ payload_text('_prepaid_until') ~ ' as date)' %}
select
    {{ line_item(
        vendor="'datadog'",
        account=payload_text('public_id'),
        project=payload_text('org_name'),
        service=payload_text('product_name'),
        sku=payload_text('charge_type'),
        region=payload_text('region'),
        charge_category=payload_text('_charge_category'),
        charge_frequency='case when ' ~ prepaid_until ~ ' is not null then '
            ~ "if(extract(day from usage_date) = 1, 'Recurring', 'One-Time') end",
        usage_end='coalesce(' ~ prepaid_until ~ ', ' ~ plus_days('usage_date', 1) ~ ')',
        prepaid_until=prepaid_until,
        cost=payload_number('_cost'),
        cost_basis='case ' ~ payload_text('_is_billed') ~ " when 'true' then 'billed' else 'estimated' end",
        invoice_month=month_text('usage_date'),
        labels=labels_of({
            'apportioned': 'case ' ~ payload_text('_is_spread') ~ " when 'true' then 'by days' end",
            'organization': payload_text('org_name'),
        }),
    ) }}
from {{ committed_rows('datadog_costs_raw') }} as committed
where {{ payload_number('_cost') }} != 0
