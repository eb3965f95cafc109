"""Building the facts and marts with dbt."""
