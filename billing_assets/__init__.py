"""A self-hosted cost pipeline: what you spend, what caused it, and what just got more expensive."""

import os

# Set before Dagster or dbt is imported, and inherited by their child processes.
os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
os.environ.setdefault("DO_NOT_TRACK", "1")
