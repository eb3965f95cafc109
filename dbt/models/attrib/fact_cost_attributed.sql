-- One row per line item and target. For each dimension that rules can set, the first rule that sets it wins.
{% set first_rule = build_input('first_rule', {}) %}
{% set targets = cost_model().set_by_rules %}
{% set carried = (dimensions('fact_cost_line_items', targets) + [
    'usage_start', 'usage_end', 'period_days', 'paid_on', 'prepaid_until', 'labels', 'project_labels',
]) | join(', ') %}
{% set amounts = ['usage_amount'] + measures('fact_cost_attributed') %}

with matched as (
    select
        {% for name in targets %}
        {{ first_rule.get(name, 'cast(null as int64)') }} as {{ name }}_position,
        {% endfor %}
        {{ carried }}, usage_date, service, {{ amounts | join(', ') }}
    from {{ ref('fact_cost_line_items') }}
    where {{ in_window('usage_date') }}
)

select
    {{ carried }},
    matched.usage_date,
    {% for amount in amounts %}
    case
        when shares.app is null then {{ amount }}
        else {% call(whole) rounded(amount) %}
            {{ part_of(whole, 'shares.weight_before', 'shares.weight', 'shares.total_weight') }}
        {% endcall %}
    end as {{ amount }},
    {% endfor %}
    {% for name in targets %}
    coalesce(
        {{ 'shares.app,' if name == 'app' }} by_{{ name }}.{{ name }},
        {{ 'matched.service' if name == 'service' else "'unattributed'" }}
    ) as {{ name }},
    by_{{ name }}.rule_name as {{ name }}_rule,
    {% endfor %}
    matched.service as vendor_service,
    case
        when by_app.attribution_method = 'event_split' and shares.app is null then 'no_events'
        when by_app.position is null and by_env.position is null then 'unattributed'
        else coalesce(by_app.attribution_method, 'direct')
    end as attribution_method,
    case
        when shares.app is null then 1
        else {{ part_of(1, 'shares.weight_before', 'shares.weight', 'shares.total_weight') }}
    end as attribution_weight
from matched
{% for name in targets %}
left join {{ ref('dim_cost_allocation_rules') }} as by_{{ name }}
    on matched.{{ name }}_position = by_{{ name }}.position
{% endfor %}
left join {{ ref('split_shares') }} as shares
    on matched.app_position = shares.position and matched.usage_date = shares.usage_date
