"""What BigQuery queries cost, what changed, and what is waste."""
