-- One row per row of Azure's exports. Where an actual and an amortized export cover the same day, the first gives
-- only billed cost and the second only amortized cost. One that is alone stands for both.
{% set table = 'azure_cost_and_usage_raw' %}
{% set is_amortized = "report = 'amortized'" %}
{% set is_ordinary = "charge_category = 'Usage' and commitment_discount_id is null and sub_account is not null" %}
{% set bought_until = plus_days('usage_date', whole_days('usage_start', 'usage_end')) %}
{% set is_billed_too = 'is_amortized and not is_paired and not is_spread_already' %}
{% set is_amortized_elsewhere = 'case when is_amortized then is_spread_already else is_paired end' %}
{% set counted = {
    'cost': 'case when ' ~ is_billed_too ~ ' then effective_cost else cost end',
    'cost_in_usd': 'case when ' ~ is_billed_too ~ ' then effective_cost_in_usd else cost_in_usd end',
    'cost_basis': 'case when ' ~ is_billed_too ~ " then 'estimated' end",
    'effective_cost': 'case when ' ~ is_amortized_elsewhere ~ ' then 0 else effective_cost end',
    'effective_cost_in_usd': 'case when ' ~ is_amortized_elsewhere ~ ' then 0 else effective_cost_in_usd end',
    'consumed_quantity': 'case when not (is_amortized and is_paired) then consumed_quantity end',
} %}

{% set both_kinds %}
    count(case when %(rows)s and report = 'amortized' then 1 end) over (partition by %(within)s) > 0
    and count(case when %(rows)s and report != 'amortized' then 1 end) over (partition by %(within)s) > 0
{% endset %}
{% set account_day = 'stored.source, stored.usage_date, account' %}

{% set rows %}
(
    select
        source, usage_date, load_id, line_id,
        {% for name in focus_columns() %}
        {{ counted[name] ~ ' as' if name in counted }} {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from (
        select
            *,
            -- A commitment that was bought before the amortized export began is spread from its purchase.
            coalesce(usage_date < max(
                case when report = 'actual' and charge_category = 'Purchase' and not is_paired
                    and commitment_discount_id is not null then {{ bought_until }} end
            ) over (
                partition by source, account, coalesce(commitment_discount_id, cast(usage_date as string))
                order by usage_date
            ), false) as is_spread_already
        from (
            select
                stored.*,
                {{ is_amortized }} as is_amortized,
                case
                    -- The two may be of different scopes, so usage goes by whether its subscription is in both.
                    when {{ is_ordinary }} and {{ both_kinds | format(rows=is_ordinary, within=account_day) }}
                        then {{ both_kinds | format(rows='true', within=account_day ~ ', sub_account') }}
                    else pairs.scope is not null or ({{ both_kinds | format(rows='true', within=account_day) }})
                end as is_paired
            from {{ committed_rows(table, focus_columns() + ['report']) }} as stored
            left join {{ current_loads(0, table) }} as pairs
                on stored.source = pairs.source and stored.usage_date = pairs.usage_date
                and pairs.scope = concat('paired ', coalesce(stored.account, 'azure'))
        ) as paired
    ) as judged
)
{% endset %}
{{ focus_line_items(rows) }}
