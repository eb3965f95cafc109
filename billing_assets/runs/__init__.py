"""The stages of a run as plain functions, and `billing run`, which goes through them once."""
