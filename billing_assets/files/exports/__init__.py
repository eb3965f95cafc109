"""Billing exports in files: which rows make up each day, as files come, change and go."""
