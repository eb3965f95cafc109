{#
    Exact division to nine places, halves away from zero, NULL for a zero divisor. DuckDB divides
    decimals as floats, so there it is done on whole billionths.
#}

{% macro divide(amount, divisor) -%}
    {%- if on_bigquery() -%}
        safe_divide({{ as_numeric(amount) }}, {{ as_numeric(divisor) }})
    {%- else -%}
        {{ share_of(amount, 1000000000, billionths(divisor)) }}
    {%- endif -%}
{%- endmacro %}

{# amount × part / whole, where part and whole are integers and whole is not negative. #}
{% macro share_of(amount, part, whole) -%}
    {%- if on_bigquery() -%}
        safe_divide({{ as_numeric(amount) }} * ({{ part }}), {{ as_numeric(whole) }})
    {%- else -%}
        (
            cast(
                (2 * {{ billionths(amount) }} * ({{ part }}) + sign({{ amount }}) * cast({{ whole }} as hugeint))
                // (2 * nullif(cast({{ whole }} as hugeint), 0)) as decimal(38, 0)
            ) * cast(0.000000001 as decimal(10, 9))
        )
    {%- endif -%}
{%- endmacro %}

{% macro billionths(amount) -%}
    cast({{ as_numeric(amount) }} * 1000000000 as hugeint)
{%- endmacro %}

{#
    One part of a split. Each part is the difference of two rounded running totals, so the parts
    always sum to the amount exactly, whatever its sign.
#}
{% macro part_of(amount, weight_before, weight, total_weight) -%}
    (
        {{ share_of(amount, weight_before ~ ' + ' ~ weight, total_weight) }}
        - {{ share_of(amount, weight_before, total_weight) }}
    )
{%- endmacro %}

{# A staged amount in dollars: at the row's own rate, else at the newest rate from the settings. #}
{% macro in_usd(amount) -%}
    {%- set rate -%}
        coalesce(units_per_usd, case
            {%- for rate in build_input('currency_rates') %}
            when currency = '{{ rate.currency }}' and usage_date >= date '{{ rate.since }}'
                then {{ as_numeric(text(rate.per_usd)) }}
            {%- endfor %}
            when currency = 'USD' then 1
        end)
    {%- endset -%}
    case when currency = 'USD' then {{ amount }} else {{ divide(amount, rate) }} end
{%- endmacro %}
