storage:
  postgres:
    postgres_db:
      # dagster-postgres ships psycopg2, and SQLAlchemy would pick psycopg 3.
      scheme: postgresql+psycopg2
      hostname: {env: DAGSTER_POSTGRES_HOST}
      port: {env: DAGSTER_POSTGRES_PORT}
      username: dagster
      password: {env: DAGSTER_POSTGRES_PASSWORD}
      db_name: dagster

# A run killed by a restart stays "started" and keeps one of the places below until this ends it.
run_monitoring:
  enabled: true
  max_runtime_seconds: 14400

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
