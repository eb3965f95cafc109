-- One row per cost row or API key's share of one, and one for usage that nothing charges for.
-- The second path of each field is where the analytics endpoint keeps it.
{# Also where the quantity is unknown, so that such a day is compared with one that has it. #}
{% set unit = "case when token_type is not null then 'tokens' when cost_type = 'web_search' then 'requests' end" %}
with costs as (
    select
        source, usage_date, load_id, line_id,
        {{ payload_number('amount', 'cost.amount') }} as cents,
        {{ payload_number('cost.list_amount', 'amount', 'cost.amount') }} as list_cents,
        {{ payload_text('currency', 'cost.currency') }} as currency,
        {{ payload_text('_workspace') }} as workspace,
        {{ payload_text('description') }} as description,
        {{ payload_number('_quantity') }} as quantity,
        {{ payload_text('_share_of') }} as whole_cents,
        {{ payload_text('_api_key') }} as api_key,
        {{ payload_text('_api_key_id', 'group.api_key_id') }} as api_key_id,
        {%- for field in ['model', 'token_type', 'cost_type', 'service_tier', 'product', 'context_window'] %}
        {{ payload_text(field, 'group.' ~ field) }} as {{ field }}{{ ',' if not loop.last }}
        {%- endfor %}
    from {{ committed_rows('anthropic_cost_report_raw') }} as committed
)

select
    {{ line_item(
        vendor="'anthropic'",
        project='workspace',
        service="'Claude API'",
        sku='coalesce(token_type, cost_type, description)',
        resource_id='model',
        usage_amount='quantity',
        usage_unit=billed_unit(unit, 'cents'),
        gross_cost=share_of('coalesce(list_cents, 0)', 1, 100),
        cost=share_of('coalesce(cents, 0)', 1, 100),
        currency="coalesce(currency, 'USD')",
        cost_basis="'billed'",
        invoice_month=month_text('usage_date'),
        labels=labels_of({
            'api_key': 'api_key',
            'api_key_id': 'api_key_id',
            'apportioned': "case when whole_cents is not null then 'by tokens' end",
            'context_window': 'context_window',
            'cost_type': 'cost_type',
            'model': 'model',
            'product': 'product',
            'service_tier': 'service_tier',
            'token_kind': token_kind('token_type'),
            'token_type': 'token_type',
            'workspace': 'workspace',
        }),
    ) }}
from costs
