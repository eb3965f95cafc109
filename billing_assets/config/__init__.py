"""`billing.toml` as validated, frozen settings."""
