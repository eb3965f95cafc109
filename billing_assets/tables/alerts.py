"""Alerts waiting to go out, and the attempts to send them."""

from billing_assets.tables.schema import Table

ALERT_OUTBOX = Table(
    "ops.alert_outbox",
    "Every alert ever raised, once per key.",
    {
        "alert_key": "string",
        "title": "string",
        "body": "string",
        "page": "string",
        "raised_at": "timestamp",
    },
)

NOTIFICATION_LOG = Table(
    "ops.notification_log",
    "Each attempt to send an alert on a channel.",
    {
        "alert_key": "string",
        "channel": "string",
        "status": "string",
        "error": "string",
        "attempted_at": "timestamp",
    },
)

TABLES = (ALERT_OUTBOX, NOTIFICATION_LOG)
