-- One row per billable cost event, from every source, in dollars, and one per prepayment and day that it buys.
-- depends_on: {{ ref('service_categories') }}
{% if staged_costs(by_ref=true) %}
{% set copied = dimensions('fact_cost_line_items', ['line_item_id', 'invoice_month']) + ['labels', 'project_labels'] %}
{% set spread = spread_measures() %}
with line_items as (
    select
        line_item_id, usage_date, invoice_month, {{ copied | join(', ') }},
        usage_amount, usage_start, usage_end,
        {% for name in staged_measures() %}
        {{ 'case when prepaid_until is null then ' ~ name ~ ' else 0 end as' if name in spread }} {{ name }},
        {% endfor %}
        cast(null as date) as paid_on, prepaid_until
    from {{ priced_rows(staged_costs(by_ref=true), in_window('usage_date')) }} as priced
    {% if prepaid_stagings() %}
    union all
    -- A prepayment is converted on its own day and then spread, so that its days sum to it exactly.
    select
        concat(line_item_id, ':', cast(days.day as string)) as line_item_id, days.day as usage_date,
        null as invoice_month, {{ copied | join(', ') }},
        null as usage_amount,
        cast(days.day as timestamp) as usage_start, cast({{ plus_days('days.day', 1) }} as timestamp) as usage_end,
        {% for name in staged_measures() %}
        {{ part_of(name, days_from('usage_date', 'days.day'), 1, days_from('usage_date', 'prepaid_until'))
            if name in spread else 0 }} as {{ name }},
        {% endfor %}
        usage_date as paid_on, prepaid_until
    {% set is_prepaid = 'prepaid_until is not null and ' ~ on_prepayment_days('usage_date') %}
    from {{ priced_rows(prepaid_stagings(), is_prepaid) }} as prepayments
    cross join {{ window_days() }} as days
    where days.day >= usage_date and days.day < prepaid_until
    {% endif %}
)

select
    line_item_id, usage_date, invoice_month, {{ copied | join(', ') }},
    usage_amount, usage_start, usage_end, paid_on, prepaid_until,
    {% for name in measures('fact_cost_line_items') %}
    {% call(stored) rounded(name) %}{{ stored }}{% endcall %} as {{ name }},
    {% endfor %}
    greatest(coalesce({{ whole_days('usage_start', 'usage_end') }}, 1), 1) as period_days
from line_items
{% else %}
{{ no_rows() }}
{% endif %}
