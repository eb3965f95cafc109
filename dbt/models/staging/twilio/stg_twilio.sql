-- One row per category that holds no other's cost, and one for the rest of the day's total.
with records as (
    select
        source, usage_date, load_id, line_id, payload,
        {{ payload_text('category') }} as category
    from {{ committed_rows('twilio_usage_records_raw') }} as committed
)

select
    {{ line_item(
        vendor="'twilio'",
        account=payload_text('account_sid'),
        service=payload_text('_service'),
        sku="case category when 'totalprice' then 'other' else category end",
        usage_amount="case when category != 'totalprice' then " ~ payload_number('usage') ~ ' end',
        usage_unit="case when category != 'totalprice' then " ~ payload_text('usage_unit') ~ ' end',
        charge_category="case when category in ('phonenumbers', 'shortcodes', 'a2p-registration-fees')"
            ~ " then 'fee' else 'usage' end",
        cost=payload_number('_cost'),
        currency=payload_text('_currency'),
        cost_basis="'billed'",
        invoice_month=month_text('usage_date'),
    ) }}
from records
