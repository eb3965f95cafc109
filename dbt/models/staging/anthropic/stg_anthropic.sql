-- One row per cost row. The second path of each field is where the analytics endpoint keeps it.
with costs as (
    select
        source, usage_date, load_id, line_id,
        {{ payload_number('amount', 'cost.amount') }} as cents,
        {{ payload_number('cost.list_amount', 'amount', 'cost.amount') }} as list_cents,
        {{ payload_text('currency', 'cost.currency') }} as currency,
        {{ payload_text('_workspace') }} as workspace,
        {{ payload_text('description') }} as description,
        {%- for field in ['model', 'token_type', 'cost_type', 'service_tier', 'api_key_id', 'context_window'] %}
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
        gross_cost=share_of('list_cents', 1, 100),
        cost=share_of('cents', 1, 100),
        currency='currency',
        cost_basis="'billed'",
        invoice_month=month_text('usage_date'),
        labels=labels_of({
            'api_key_id': 'api_key_id',
            'context_window': 'context_window',
            'cost_type': 'cost_type',
            'model': 'model',
            'service_tier': 'service_tier',
            'token_type': 'token_type',
            'workspace': 'workspace',
        }),
    ) }}
from costs
