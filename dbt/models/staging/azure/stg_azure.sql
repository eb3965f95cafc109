-- One row per row of Azure's exports. Where an actual and an amortized export cover the same day, the first gives
-- only billed cost and the second only amortized cost. One that is alone stands for both.
{% set table = 'azure_cost_and_usage_raw' %}
{% set is_ordinary = "charge_category = 'Usage' and commitment_discount_id is null and sub_account is not null" %}
{% set days_bought = whole_days('usage_start', 'usage_end') %}
{% set bought_until = plus_days('usage_date', days_bought) %}
{% set is_spread = "report = 'actual' and charge_category = 'Purchase' and commitment_discount_id is not null "
    ~ 'and not is_paired and ' ~ days_bought ~ ' > 1' %}
{% set is_billed_too = 'is_amortized and not is_paired' %}
{% set counted = {
    'cost': 'case when ' ~ is_billed_too ~ ' then amortized else cost end',
    'cost_in_usd': 'case when ' ~ is_billed_too ~ ' then amortized_in_usd else cost_in_usd end',
    'cost_basis': 'case when ' ~ is_billed_too ~ " and not is_spread_already then 'estimated' end",
    'effective_cost': 'amortized',
    'effective_cost_in_usd': 'amortized_in_usd',
    'consumed_quantity': 'case when not (is_amortized and is_paired) then consumed_quantity end',
} %}

{% set both_kinds %}
    count(case when %(rows)s and report = 'amortized' then 1 end) over (partition by %(within)s) > 0
    and count(case when %(rows)s and report != 'amortized' then 1 end) over (partition by %(within)s) > 0
{% endset %}
{% set account_day = 'stored.source, stored.usage_date, account' %}
{% set days_sum %}
    sum(case when %(rows)s then effective_cost else 0 end)
        over (partition by judged.source, judged.usage_date, judged.account, judged.currency)
{% endset %}
{% set may_be_spread = 'is_amortized and commitment_discount_id is not null and not is_spread_already' %}
{% set in_millionths = 'cast(%s * 1000000 as int64)' %}
{% set left_over = in_millionths | format('greatest(amortized_unmatched - spread_unmatched, 0)') %}
{% set amortized %}
    case
        when not is_amortized then case when is_paired then 0 else %(amount)s end
        when is_spread_already then 0
        when {{ may_be_spread }} and spread_unmatched > 0 and amortized_unmatched > 0.000001
            then {{ share_of('%(amount)s', left_over, in_millionths | format('amortized_unmatched')) }}
        else %(amount)s
    end
{% endset %}

{% set rows %}
(
    with paired as (
        select
            stored.*,
            report = 'amortized' as is_amortized,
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
    ),

    -- A commitment that was bought before the amortized export began is spread from its purchase.
    spread as (
        select
            source, coalesce(account, '') as account, currency, days.day,
            sum({{ part_of('effective_cost', days_from('usage_date', 'days.day'), 1, days_bought) }}) as amount
        from paired
        cross join {{ window_days() }} as days
        where {{ is_spread }} and days.day >= usage_date and days.day < {{ bought_until }}
        group by 1, 2, 3, 4
    ),

    judged as (
        select
            *,
            is_amortized and coalesce(usage_date < max(case when {{ is_spread }} then {{ bought_until }} end) over (
                partition by source, account, coalesce(commitment_discount_id, cast(usage_date as string))
                order by usage_date
            ), false) as is_spread_already
        from paired
    ),

    -- What is spread but found under no id, as after an exchange, comes off the day's other commitments.
    weighed as (
        select
            judged.*,
            spread.amount - {{ days_sum | format(rows='is_spread_already') }} as spread_unmatched,
            {{ days_sum | format(rows=may_be_spread) }} as amortized_unmatched
        from judged
        left join spread
            on judged.source = spread.source and coalesce(judged.account, '') = spread.account
            and judged.currency = spread.currency and judged.usage_date = spread.day
    )

    select
        source, usage_date, load_id, line_id,
        {% for name in focus_columns() %}
        {{ counted[name] ~ ' as' if name in counted }} {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from (
        select
            *,
            {{ amortized | format(amount='effective_cost') }} as amortized,
            {{ amortized | format(amount='effective_cost_in_usd') }} as amortized_in_usd
        from weighed
    ) as counted
)
{% endset %}
{{ focus_line_items(rows) }}
