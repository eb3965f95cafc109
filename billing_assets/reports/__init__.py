"""The only queries that the CLI and the web app run."""
