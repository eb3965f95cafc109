-- One row per line item and target. For each dimension that rules can set, the first rule that sets it wins.
{% set first_rule = build_input('first_rule', {}) %}
{% set targets = cost_model().set_by_rules + own_dimensions() %}
{% set splits = targets | select('in', build_input('split_dimensions', ['app'])) | list %}
{% set carried = (dimensions('fact_cost_line_items', targets) + [
    'usage_start', 'usage_end', 'period_days', 'paid_on', 'prepaid_until', 'labels', 'project_labels',
] + (['_row_count'] if has_sums() else [])) | join(', ') %}
{% set amounts = ['usage_amount'] + measures('fact_cost_attributed') %}

with parts_0 as (
    select
        {% for name in targets %}
        {{ first_rule.get(name, 'cast(null as int64)') }} as {{ name }}_position,
        {% endfor %}
        {{ carried }}, usage_date, service, {{ amounts | join(', ') }},
        {{ as_numeric(1) }} as attribution_weight
    from {{ summed(for_any_view(ref('fact_cost_line_items'))) }}
    where {{ in_window('usage_date') }}
){{ ',' if splits }}

-- Each split divides the parts that the one before it left, so all of them together still sum to the line item.
{% for split in splits %}
parts_{{ loop.index }} as (
    select
        {{ carried }}, whole.usage_date, service,
        {% for name in targets %}
        {{ name }}_position,
        {% endfor %}
        {% for name in splits[:loop.index0] %}
        {{ name }}_part,
        {% endfor %}
        {% for amount in amounts + ['attribution_weight'] %}
        case
            when shares.value is null then {{ amount }}
            else {% call(stored) rounded(amount) %}
                {{ part_of_any(stored, 'shares.weight_before', 'shares.weight', 'shares.total_weight') }}
            {% endcall %}
        end as {{ amount }},
        {% endfor %}
        shares.value as {{ split }}_part
    from parts_{{ loop.index0 }} as whole
    left join {{ ref('split_shares') }} as shares
        on
            shares.dimension = '{{ split }}'
            and whole.{{ split }}_position = shares.position and whole.usage_date = shares.usage_date
){{ ',' if not loop.last }}
{% endfor %}

select
    {{ carried }}, usage_date, {{ amounts | join(', ') }}, attribution_weight,
    {% for name in targets %}
    coalesce(
        {{ 'parts.' ~ name ~ '_part,' if name in splits }} by_{{ name }}.{{ name }},
        {{ 'parts.service' if name == 'service' else "'unattributed'" }}
    ) as {{ name }},
    by_{{ name }}.rule_name as {{ name }}_rule,
    {% endfor %}
    parts.service as vendor_service,
    case
        {% if 'app' in splits %}
        when by_app.attribution_method = 'event_split' and parts.app_part is null then 'no_events'
        {% endif %}
        when by_app.position is null and by_env.position is null then 'unattributed'
        else coalesce(by_app.attribution_method, 'direct')
    end as attribution_method
from parts_{{ splits | length }} as parts
{% for name in targets %}
left join {{ for_any_view(ref('dim_cost_allocation_rules')) }} as by_{{ name }}
    on parts.{{ name }}_position = by_{{ name }}.position
{% endfor %}
