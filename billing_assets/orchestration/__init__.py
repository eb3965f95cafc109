"""Dagster wiring. Decisions live in the modules that it calls."""
