-- One row per bill or row of usage. A bill whose period starts on another day has a second row, which spreads it.
with entries as (
    select
        source, usage_date, load_id, scope as vendor,
        concat(scope, '-', cast(line_id as string)) as line_key,
        {% for name in ['service', 'project', 'environment', 'sku', 'resource_id', 'region', 'unit', 'currency'] %}
        {{ payload_text(name) }} as {{ name }},
        {% endfor %}
        {{ payload_number('quantity') }} as quantity,
        {{ payload_number('billed', 'amount') }} as billed,
        {{ payload_number('amortized', 'amount') }} as amortized,
        {{ payload_number('per_usd') }} as per_usd,
        {{ payload_text('frequency') }} as frequency,
        {{ payload_text('invoice_month') }} as invoice_month,
        cast({{ payload_text('prepaid_until') }} as date) as prepaid_until
    from {{ committed_rows('sheet_rows_raw') }} as committed
)

select
    {{ line_item(
        vendor='vendor',
        project='project',
        environment='environment',
        service='service',
        sku='sku',
        resource_id='resource_id',
        region='region',
        usage_amount='quantity',
        usage_unit='unit',
        usage_end='coalesce(prepaid_until, ' ~ plus_days('usage_date', 1) ~ ')',
        charge_category="case when frequency is null then 'usage' else 'fee' end",
        charge_frequency="coalesce(frequency, 'Usage-Based')",
        cost='billed',
        amortized_cost='amortized',
        prepaid_until='prepaid_until',
        currency='currency',
        units_per_usd='per_usd',
        cost_basis="'billed'",
        invoice_month='invoice_month',
        line_key='line_key',
    ) }}
from entries
