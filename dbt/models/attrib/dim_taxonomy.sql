-- One row per allowed value.
{{ literal_rows(build_input('taxonomy'), declared_columns()) }}
