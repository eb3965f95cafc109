"""One small interface, with DuckDB and BigQuery behind it."""
