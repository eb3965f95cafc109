"""A folder per source, and nothing else. Nothing here knows of Dagster."""
