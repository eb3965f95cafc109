"""The admin API and the dashboard. They lay out what `reports` finds, and never import Dagster or dbt."""
