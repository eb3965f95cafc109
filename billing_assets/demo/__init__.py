"""A sample company, served to the real vendor code by stand-ins."""
