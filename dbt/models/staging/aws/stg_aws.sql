-- One row per row of AWS's exports, which ingestion has put in FOCUS's terms.
{{ focus_line_items(committed_rows('aws_cost_and_usage_raw', focus_columns())) }}
