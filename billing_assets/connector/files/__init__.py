"""Finding and reading the user's files. DuckDB reads the rows; Python only looks at a file's first lines."""
