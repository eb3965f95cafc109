"""Plain functions over built cost. Nothing here knows of Dagster, the CLI or the web app."""
