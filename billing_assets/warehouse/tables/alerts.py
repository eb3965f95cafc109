"""What the checks found, the alerts waiting to go out, and the attempts to send them."""

from billing_assets.warehouse.tables.schema import USAGE_DATE, VENDOR, Columns, Table

ALERT_OUTBOX = Table(
    "ops.alert_outbox",
    "Every alert ever raised, once per key.",
    {
        "alert_key": ("string", "Names what the alert means, so that it is raised once."),
        "title": ("string", "The headline."),
        "body": ("string", "The rest, as lines of plain text."),
        "page": ("string", "The dashboard path that explains it."),
        "raised_at": ("timestamp", "When it was first raised."),
        "about": (
            "string",
            "The dimensions and values of the cost that it is about, as JSON pairs. Routes match them.",
        ),
        "layout": ("string", "For a weekly summary, its headings and figures as JSON."),
    },
)

NOTIFICATION_LOG = Table(
    "ops.notification_log",
    "Each attempt to send an alert on a channel.",
    {
        "alert_key": ("string", "The alert in `ops.alert_outbox`."),
        "channel": (
            "string",
            "slack, email, log, or one destination: `email:ADDRESS`, `slack:#CHANNEL`, `slack:$NAME`.",
        ),
        "status": ("string", "sent, failed, refused for good, or logged when there is no channel."),
        "error": ("string", "Why it failed."),
        "attempted_at": ("timestamp", "When it was tried."),
    },
)

_LEVEL: Columns = {
    "service": ("string", "The one service that moved. Null when the whole vendor and env did, or an app."),
    "app": ("string", "The one app that moved. Null when the whole vendor and env did, or a service."),
}

COST_ANOMALIES = Table(
    "ops.cost_anomalies",
    "Each day on which a vendor and env, or a part of it, was out of band. Before credits, with prepayments spread.",
    {
        "usage_date": USAGE_DATE,
        "vendor": VENDOR,
        "env": ("string", "The environment."),
        "kind": ("string", "rise, drop, drift, new_service, new_vendor or fee."),
        "expected_usd": ("numeric", "What the day should have cost."),
        "actual_usd": ("numeric", "What it cost."),
        "z_score": ("numeric", "The excess in spreads. Null for a fee, new service or new vendor."),
        "is_unfinished": ("bool", "Whether the day was still arriving, so that its cost is a lower bound."),
        "incident_id": ("string", "The incident in `ops.incidents`."),
        **_LEVEL,
    },
)

INCIDENTS = Table(
    "ops.incidents",
    "Each run of anomalous days as it now stands, and when people were last told of it.",
    {
        "incident_id": ("string", "The id that `billing incidents` shows."),
        "detector": ("string", "What found it: anomaly or query."),
        "subject": ("string", "The series or query that was watched."),
        "kind": ("string", "What sort of change it is, such as rise or drop."),
        "vendor": VENDOR,
        "env": ("string", "The environment, for an incident in cost."),
        "status": ("string", "open, closed or accepted."),
        "first_day": ("date", "The first anomalous day."),
        "last_day": ("date", "The latest anomalous day."),
        "closed_on": ("date", "The day that showed it to be over."),
        "worsened_on": ("date", "The last day on which it grew by enough to say so at once."),
        "expected_usd": ("numeric", "What a day should cost."),
        "actual_usd": ("numeric", "What a day costs while it lasts."),
        "excess_usd": ("numeric", "Actual less expected, summed over its days."),
        "monthly_impact_usd": ("numeric", "What it adds to a month if it goes on. Null for a single event."),
        "title": ("string", "The headline of its alert."),
        "body": ("string", "The rest of its alert, as lines of plain text."),
        "page": ("string", "The dashboard path that explains it."),
        "baseline": ("string", "What the detector froze when it opened, as JSON."),
        "alert_key": ("string", "The key that it was first announced with."),
        "notified_on": ("date", "When people last heard of it. Null if it was never announced."),
        **_LEVEL,
        "about": ("string", "The dimensions and values that the change mostly falls on, as JSON pairs."),
        "queries": ("string", "The rises of BigQuery queries that are its cause, as JSON."),
        "first_key": ("string", "What its id is made from, if its subject or first day has changed since."),
        "rules_hash": ("string", "A hash of the rules that its cost was attributed by."),
        "quiet_reason": (
            "string",
            "Why it needs no message, such as that demand explains it.",
        ),
        "mute_reason": ("string", "The reason of the mute that silences it."),
    },
)

INCIDENT_ACCEPTANCES = Table(
    "ops.incident_acceptances",
    "Each time that someone took an incident's cost as the new normal. Insert-only.",
    {
        "incident_id": ("string", "The id that `billing incidents` shows."),
        "detector": ("string", "What found it: anomaly or query."),
        "subject": ("string", "The series or query that was watched."),
        "first_day": ("date", "The first anomalous day."),
        "last_day": ("date", "The latest anomalous day when it was accepted."),
        "accepted_at": ("timestamp", "When it was accepted."),
        **_LEVEL,
    },
)

JUDGED_RULES = Table(
    "ops.judged_rules",
    "The rules that cost was judged under, on each day that it was checked for anomalies. Insert-only.",
    {
        "rules_hash": ("string", "A hash of the rules."),
        "checked_on": ("date", "The day of the check."),
        "sequence": ("int64", "Rises with each row."),
    },
)

BUDGET_STATUS = Table(
    "ops.budget_status",
    "Each budget's month, as it stands on each day. Amounts and status are of billed cost.",
    {
        "as_of_date": ("date", "The day on which the month is looked at."),
        "budget": ("string", "The budget's name."),
        "status": ("string", "ok, forecast_over, over, incomplete or unknown."),
        "monthly_usd": ("numeric", "The budget."),
        "mtd_cost_usd": ("numeric", "Net cost from the first of the month through that day. Null if unknown."),
        "estimated_cost_usd": ("numeric", "The part of the month so far that we estimate."),
        "forecast_usd": ("numeric", "The likely net cost of the whole month."),
        "forecast_low_usd": ("numeric", "The low end of the forecast's range."),
        "forecast_high_usd": ("numeric", "The high end of the forecast's range."),
        "missing_days": ("int64", "Days of the month that are due and not delivered."),
    },
)

BUDGET_MEASURES = Table(
    "ops.budget_measures",
    "The amounts of `ops.budget_status` in each way of counting.",
    {
        "as_of_date": ("date", "The day on which the month is looked at."),
        "budget": ("string", "The budget's name."),
        "measure": ("string", "billed, amortized, underlying or gross."),
        "is_judged": ("bool", "Whether reports and alerts go by this measure."),
        "mtd_cost_usd": ("numeric", "Cost from the first of the month through that day. Null if unknown."),
        "estimated_cost_usd": ("numeric", "The part of the month so far that we estimate."),
        "forecast_usd": ("numeric", "The likely cost of the whole month."),
        "forecast_low_usd": ("numeric", "The low end of the forecast's range."),
        "forecast_high_usd": ("numeric", "The high end of the forecast's range."),
    },
)

TABLES = (
    ALERT_OUTBOX,
    NOTIFICATION_LOG,
    COST_ANOMALIES,
    INCIDENTS,
    INCIDENT_ACCEPTANCES,
    JUDGED_RULES,
    BUDGET_STATUS,
    BUDGET_MEASURES,
)
