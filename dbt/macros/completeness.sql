{# Whether a row of `daily_source_status` holds its whole cost. Reports ask the same of `SourceDay.is_complete`. #}
{% macro day_is_complete() -%}
    (status = 'final' and fees != 'unknown')
{%- endmacro %}

{# One row per source, vendor and day on which that source is expected to deliver. #}
{% macro expected_days(days_before=0) -%}
    {%- set columns = {
        'source': 'string', 'vendor': 'string', 'role': 'string',
        'first_day': 'date', 'last_day': 'date', 'fees_from': 'date',
    } -%}
    (
        select days.day as usage_date, feeds.source, feeds.vendor, feeds.role, feeds.fees_from
        from {{ window_days(days_before) }} as days
        cross join ({{ literal_rows(build_input('feeds'), columns) }}) as feeds
        where days.day >= feeds.first_day and days.day <= coalesce(feeds.last_day, days.day)
    )
{%- endmacro %}

{# Whether a row's source is a sheet of bills, whose days are unfinished only while a bill is awaited. #}
{% macro keeps_bills() -%}
    source in (''{% for sheet in sources_of('sheet') if sheet.keeps_bills %}, {{ text(sheet.name) }}{% endfor %})
{%- endmacro %}
