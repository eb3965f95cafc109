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

{# On a row of the attributed fact: it came from a model vendor's own API, and so has the token labels. #}
{% macro has_token_labels() -%}
    (vendor in ('anthropic', 'openai') and vendor_service in ('Claude API', 'OpenAI API'))
{%- endmacro %}

{# On a row of the attributed fact: a model vendor charges it, or it is a cloud's service for hosted models. #}
{% macro is_llm_cost() -%}
    {%- set vendors = ['anthropic', 'openai', 'cohere', 'deepseek', 'groq', 'mistral', 'openrouter'] -%}
    {%- set services = [
        'bedrock', 'claude', 'foundry models', 'gemini api', 'generative language', 'openai', 'vertex ai', 'workers ai',
    ] -%}
    (
        {#- By its first word: "Cohere, Inc." is Cohere, and "Coherence" is not. #}
        {%- for name in vendors %}
        starts_with(vendor, '{{ name }}') and substr(vendor, {{ name | length + 1 }}, 1) in ('', ' ', ',', '.', '-') or
        {%- endfor %}
        {%- for name in services %}
        lower(vendor_service) like '%{{ name }}%' or
        {%- endfor %}
        {#- Azure also bills its models under the name of all its AI services. #}
        (vendor = 'azure' and (lower(sku) like '%openai%' or lower(sku) like '%gpt%'))
    )
{%- endmacro %}
