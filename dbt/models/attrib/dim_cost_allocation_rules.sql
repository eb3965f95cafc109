-- One row per rule.
{{ literal_rows(build_input('rules'), declared_columns()) }}
