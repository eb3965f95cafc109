"""Fetch, compare, append, commit."""
