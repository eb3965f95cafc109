-- One row per FOCUS row.
{{ focus_line_items(committed_rows('focus_cost_and_usage_raw', focus_columns())) }}
