"""The admin API, under `/admin/billing`."""
