"""What the checks found, the alerts waiting to go out, and the attempts to send them."""

from billing_assets.warehouse.tables.schema import Table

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

COST_ANOMALIES = Table(
    "ops.cost_anomalies",
    "Each day on which a vendor and env was out of band. Amounts are gross cost.",
    {
        "usage_date": "date",
        "vendor": "string",
        "env": "string",
        "kind": "string",
        "expected_usd": "numeric",
        "actual_usd": "numeric",
        "z_score": "numeric",
        "is_unfinished": "bool",
        "incident_id": "string",
    },
)

INCIDENTS = Table(
    "ops.incidents",
    "Each run of anomalous days as it now stands, and when people were last told of it.",
    {
        "incident_id": "string",
        "detector": "string",
        "subject": "string",
        "kind": "string",
        "vendor": "string",
        "env": "string",
        "status": "string",
        "first_day": "date",
        "last_day": "date",
        "closed_on": "date",
        "worsened_on": "date",
        "expected_usd": "numeric",
        "actual_usd": "numeric",
        "excess_usd": "numeric",
        "monthly_impact_usd": "numeric",
        "title": "string",
        "body": "string",
        "page": "string",
        "baseline": "string",
        "alert_key": "string",
        "notified_on": "date",
    },
)

INCIDENT_ACCEPTANCES = Table(
    "ops.incident_acceptances",
    "Each time that someone took an incident's cost as the new normal. Insert-only.",
    {
        "incident_id": "string",
        "detector": "string",
        "subject": "string",
        "first_day": "date",
        "last_day": "date",
        "accepted_at": "timestamp",
    },
)

BUDGET_STATUS = Table(
    "ops.budget_status",
    "Each budget's month, as it stands on each day. Amounts are net cost.",
    {
        "as_of_date": "date",
        "budget": "string",
        "status": "string",
        "monthly_usd": "numeric",
        "mtd_cost_usd": "numeric",
        "estimated_cost_usd": "numeric",
        "forecast_usd": "numeric",
        "forecast_low_usd": "numeric",
        "forecast_high_usd": "numeric",
        "missing_days": "int64",
    },
)

TABLES = (ALERT_OUTBOX, NOTIFICATION_LOG, COST_ANOMALIES, INCIDENTS, INCIDENT_ACCEPTANCES, BUDGET_STATUS)
