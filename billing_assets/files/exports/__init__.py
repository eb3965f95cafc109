"""Billing exports in files: which rows make up each day, as files come, change and go."""

AWAITED = "awaited:"
"""Followed by `vendor/account`, the scope of an empty slice that keeps its day missing until it is final."""
