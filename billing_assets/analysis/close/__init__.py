"""Closed months: their frozen statements, and what has changed since."""
