"""Moving data along: ingest, plan, build, and the log of those runs."""
