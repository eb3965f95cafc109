# For plain dbt in a clone: an empty database that lasts for one command.
# `billing dbt`, `billing run` and Dagster use a profile that they write from billing.toml.
billing_assets:
  target: scratch
  outputs:
    scratch:
      type: duckdb
      path: ":memory:"
      schema: billing_norm
      config_options: {autoinstall_known_extensions: false, autoload_known_extensions: false}
