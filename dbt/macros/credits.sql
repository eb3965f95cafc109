{# Reading Google's list of credits, which a raw table holds as JSON with `type`, `name` and `amount`. #}

{#
    The sum of the credits that meet a condition on `credit_type` and `credit_name`.
    A JSON number is read as a float, so the amounts are quoted first.
#}
{% macro credit_sum(column, condition='true') -%}
    {%- if on_bigquery() -%}
        coalesce((
            select sum(cast(json_value(credit, '$.amount') as numeric))
            from unnest(json_query_array(regexp_replace({{ column }}, r'"amount":([-0-9.]+)', r'"amount":"\1"'))) as credit
            where {{ condition
                | replace('credit_type', "json_value(credit, '$.type')")
                | replace('credit_name', "json_value(credit, '$.name')") }}
        ), 0)
    {%- else -%}
        coalesce(list_sum([
            cast(credit.amount as decimal(38, 9))
            for credit in from_json(
                regexp_replace({{ column }}, '"amount":([-0-9.]+)', '"amount":"\1"', 'g'),
                '[{"type": "varchar", "name": "varchar", "amount": "varchar"}]'
            )
            if {{ condition | replace('credit_type', 'credit.type') | replace('credit_name', 'credit.name') }}
        ]), 0)
    {%- endif -%}
{%- endmacro %}

{# Credits had no type before September 2020, so there the name decides. Most rows need no parsing. #}
{% macro promotional_credits(column) -%}
    {%- set is_promotional -%}
        coalesce(credit_type = 'PROMOTION', lower(credit_name) like '%trial%' or lower(credit_name) like '%promo%')
    {%- endset -%}
    case
        when lower({{ column }}) like '%promo%' or lower({{ column }}) like '%trial%'
            then {{ credit_sum(column, is_promotional) }}
        else 0
    end
{%- endmacro %}
