telemetry:
  enabled: false

# Runs take turns on the warehouse through its own lock; this only bounds how many wait there.
concurrency:
  runs:
    max_concurrent_runs: 3

python_logs:
  managed_python_loggers: [billing_assets]
  python_log_level: INFO

retention:
  sensor:
    purge_after_days:
      skipped: 1
