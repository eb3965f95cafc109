"""Checks that never block: rows in, findings out."""
