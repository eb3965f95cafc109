-- One row per line item and target. For each of env, app and service, the first rule that sets it wins.
{% set first_rule = build_input('first_rule', {}) %}
{% set carried %}
    line_item_id, source, vendor, account, project, environment, service_category, sku, resource_id, region,
    usage_unit, usage_start, usage_end, charge_category, currency, cost_basis, invoice_month, labels, load_id
{% endset %}

with matched as (
    select
        {{ carried }}, usage_date, service, usage_amount, gross_cost_usd, cost_usd,
        {{ first_rule.env }} as env_position,
        {{ first_rule.app }} as app_position,
        {{ first_rule.service }} as service_position
    from {{ ref('fact_cost_line_items') }}
    where {{ in_window('usage_date') }}
)

select
    {{ carried }},
    matched.usage_date,
    {% for amount in ['usage_amount', 'gross_cost_usd', 'cost_usd'] %}
    case
        when shares.app is null then {{ amount }}
        else {{ part_of(amount, 'shares.weight_before', 'shares.weight', 'shares.total_weight') }}
    end as {{ amount }},
    {% endfor %}
    coalesce(by_env.env, 'unattributed') as env,
    coalesce(shares.app, by_app.app, 'unattributed') as app,
    coalesce(by_service.service, matched.service) as service,
    matched.service as vendor_service,
    by_env.rule_name as env_rule,
    by_app.rule_name as app_rule,
    by_service.rule_name as service_rule,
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
left join {{ ref('dim_cost_allocation_rules') }} as by_env on matched.env_position = by_env.position
left join {{ ref('dim_cost_allocation_rules') }} as by_app on matched.app_position = by_app.position
left join {{ ref('dim_cost_allocation_rules') }} as by_service on matched.service_position = by_service.position
left join {{ ref('split_shares') }} as shares
    on matched.app_position = shares.position and matched.usage_date = shares.usage_date
