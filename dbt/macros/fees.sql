{# Whether a source has not reported its plan fees for some day that this build reads. #}
{% macro feeds_lack_fees(days_before=0) %}
    {% set start = window_bounds(days_before)[0] %}
    {{ return(build_input('feeds') | selectattr('fees_from') | selectattr('fees_from', 'gt', start) | list | length > 0) }}
{% endmacro %}
