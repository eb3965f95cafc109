{#
    The select list of a cost source's staging model: the contract's columns, in order and typed.
    Pass a SQL expression for each column that the vendor has. The rest take the defaults below, or NULL.
#}
{% macro line_item() -%}
    {%- set defaults = {
        'source': 'source',
        'usage_date': 'usage_date',
        'load_id': 'load_id',
        'line_key': 'line_id',
        'usage_start': 'usage_date',
        'usage_end': plus_days('usage_date', 1),
        'charge_category': "'usage'",
        'currency': "'USD'",
    } -%}
    {#- Where a vendor has only one figure, every kind of cost is that. #}
    {%- for measure in staged_measures() -%}
        {%- do defaults.update({staged_name(measure): kwargs.cost}) -%}
    {%- endfor -%}
    {%- do defaults.update(promotional_credit='0', allowance='0', list_cost=kwargs.get('gross_cost') or kwargs.cost) -%}
    {%- set columns = declared_columns() -%}
    {%- for name in kwargs if execute and name not in columns -%}
        {{ exceptions.raise_compiler_error(name ~ ' is not a line item column') if not is_unit_test() }}
    {%- endfor -%}
    {%- for name, type in columns.items() %}
    cast({{ kwargs.get(name) or defaults.get(name, 'null') }} as {{ sql_type(type) }}) as {{ name }}{{ ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}
