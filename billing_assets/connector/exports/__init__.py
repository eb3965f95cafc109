"""Billing exports in files. An export is a stream of deliveries, and each restates a billing period or adds to it."""
