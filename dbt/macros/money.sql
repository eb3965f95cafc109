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

{#
    `part_of` for any amount, such as byte-seconds, and any 64-bit weights. Their product fits neither engine, so from a
    billion on each unit of weight first gets its whole billionths, and only the rest is multiplied. Its SQL takes
    longer to plan, which dollars split by days can do without.
#}
{% macro part_of_any(amount, weight_before, weight, total_weight) -%}
    {%- set exact, units = as_numeric(amount), as_numeric(total_weight) -%}
    {%- if on_bigquery() -%}
        {%- set rest = 'mod(' ~ exact ~ ', safe_divide(' ~ units ~ ', ' ~ as_numeric(1000000000) ~ '))' -%}
        {%- set each = 'safe_divide(' ~ exact ~ ' - ' ~ rest ~ ', ' ~ units ~ ')' -%}
    {%- else -%}
        {#- `billionths` overflows from 1e20. -#}
        {%- set digits = "cast(replace(cast(" ~ exact ~ " as string), '.', '') as hugeint)" -%}
        {%- set scaled = '(cast(%s %s (%s) as decimal(38, 0)) * cast(0.000000001 as decimal(10, 9)))' -%}
        {%- set rest, each = scaled | format(digits, '%', total_weight), scaled | format(digits, '//', total_weight) -%}
    {%- endif -%}
    case
        when abs({{ amount }}) >= 1000000000
            then {{ each }} * ({{ weight }}) + {{ part_of(rest, weight_before, weight, total_weight) }}
        else {{ part_of(amount, weight_before, weight, total_weight) }}
    end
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
