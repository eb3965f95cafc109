"""Cost and event files for the tests of attribution and unit economics."""

import csv
import io
import json
from datetime import date, timedelta

SOURCES = """
start_date = 2026-06-01
[sources.focus]
path = "costs/*.csv"
[events]
path = "events/*.jsonl"
"""


def june(day):
    return date(2026, 6, 1) + timedelta(day - 1)


def charge(day, cost, service="Compute", **columns):
    """A FOCUS row from 03:00 UTC, still the day before where the tests run. Days past 30 run on into July."""
    month = june(day).replace(day=1)
    return {
        "BilledCost": cost,
        "BillingCurrency": "USD",
        "BillingAccountId": columns.get("account", "payer"),
        "SubAccountId": columns.get("project", "shop-prod"),
        "BillingPeriodStart": f"{month}T00:00:00Z",
        "BillingPeriodEnd": f"{(month + timedelta(31)).replace(day=1)}T00:00:00Z",
        "ChargePeriodStart": f"{june(day)}T03:00:00Z",
        "ChargePeriodEnd": f"{june(day + 1)}T00:00:00Z",
        "ChargeCategory": columns.get("category", "Usage"),
        "ProviderName": columns.get("provider", "AWS"),
        "InvoiceIssuerName": columns.get("provider", "AWS"),
        "ServiceName": service,
        "ResourceId": columns.get("resource"),
        "ConsumedQuantity": columns.get("quantity"),
        "ConsumedUnit": "Hours" if "quantity" in columns else None,
        "Tags": json.dumps(columns["labels"]) if "labels" in columns else None,
    }


def costs_csv(charges):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in charges for key in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows(charges)
    return text.getvalue()


def event(day, event_type="consumer.order_placed", at="03:00:00", **values):
    return {"event_timestamp": f"{june(day)}T{at}Z", "event_type": event_type, **values}


def jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def toml(table, *entries):
    """An array of tables."""
    return "".join(
        f"[[{table}]]\n" + "".join(f"{key} = {_value(value)}\n" for key, value in entry.items()) for entry in entries
    )


def _value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_value(key)} = {_value(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def section(report, key):
    return next(found for found in report.sections if found.key == key).rows


def stored_events(site, columns="usage_date"):
    """The committed events by some columns, without running dbt."""
    rows = site.query(
        f"""
        select {columns}, sum(events) as events
        from billing_raw.events_daily_raw
        semi join (
            from ops.load_ledger
            qualify row_number() over (partition by source, usage_date, scope order by sequence desc) = 1
        ) using (source, usage_date, scope, load_id)
        group by all
        """
    )
    keyed = ((tuple(row.values())[:-1], row["events"]) for row in rows)
    return {key if len(key) > 1 else key[0]: events for key, events in keyed}


def known_days(site, where="true"):
    sql = f"select usage_date from ops.load_ledger where source = 'events' and {where}"
    return {row["usage_date"] for row in site.query(sql)}
