"""A folder per source, and what they share. Nothing here knows of Dagster."""
