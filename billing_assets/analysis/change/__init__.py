"""Why cost changed between two periods."""
