-- One row per charge.
select
    {{ line_item(
        vendor="'acme'",
        service=payload_text('product'),
        cost=payload_number('amount'),
        cost_basis="'billed'",
    ) }}
from {{ committed_rows('acme_charges_raw') }} as committed
