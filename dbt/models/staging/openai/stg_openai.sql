-- One row per cost row. `line_item` is kept whole as the SKU: its wording varies, and model and token type come apart.
with costs as (
    select
        source, usage_date, load_id, line_id,
        {{ payload_number('amount.value') }} as amount,
        {{ payload_number('list_amount.value', 'amount.value') }} as list_amount,
        coalesce({{ payload_text('amount.currency') }}, 'USD') as currency,
        {{ payload_number('quantity') }}
        * case {{ payload_text('quantity_unit') }} when '1000_tokens' then 1000 else 1 end as quantity,
        replace({{ payload_text('quantity_unit') }}, '1000_tokens', 'tokens') as unit,
        {{ payload_text('_project') }} as project_name,
        {{ payload_text('_api_key') }} as api_key,
        nullif({{ payload_text('api_source') }}, 'unlabeled') as product,
        {%- for field in ['line_item', 'model', 'token_type', 'project_id', 'api_key_id', 'organization_id'] %}
        {{ payload_text(field) }} as {{ field }}{{ ',' if not loop.last }}
        {%- endfor %}
    from {{ committed_rows('openai_costs_raw') }} as committed
)

select
    {{ line_item(
        vendor="'openai'",
        account='organization_id',
        project='project_name',
        service="'OpenAI API'",
        sku='coalesce(line_item, token_type)',
        resource_id='model',
        usage_amount='case when unit is not null then quantity end',
        usage_unit=billed_unit('unit', 'amount'),
        cost='coalesce(amount, 0)',
        list_cost='coalesce(list_amount, 0)',
        currency='currency',
        cost_basis="'billed'",
        invoice_month=month_text('usage_date'),
        labels=labels_of({
            'api_key': 'api_key',
            'api_key_id': 'api_key_id',
            'model': 'model',
            'product': 'product',
            'project_id': 'project_id',
            'token_kind': "case when unit = 'tokens' then " ~ token_kind('token_type') ~ ' end',
            'token_type': 'token_type',
        }),
    ) }}
from costs
