"""Building the user's own dbt files: private sources' staging models before ours, and the rest after."""
