"""Every question that the CLI and the web app can ask, and the export."""
