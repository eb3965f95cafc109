{# The four kinds of token that every model vendor has, from its own name for a token type. Otherwise NULL. #}
{% macro token_kind(token_type) -%}
    case
        when {{ token_type }} in ('input', 'uncached_input_tokens') then 'input'
        when {{ token_type }} in ('output', 'output_tokens') then 'output'
        when {{ token_type }} in ('input_cached', 'cache_read_input_tokens') then 'cache_read'
        when starts_with({{ token_type }}, 'input_cache_write') or starts_with({{ token_type }}, 'cache_creation')
            then 'cache_write'
    end
{%- endmacro %}

{# Usage that no cost row charges for has a unit of its own, so that it never lowers a price. #}
{% macro billed_unit(unit, amount) -%}
    case when {{ amount }} is not null then {{ unit }} when {{ unit }} is not null then concat('unbilled ', {{ unit }}) end
{%- endmacro %}
