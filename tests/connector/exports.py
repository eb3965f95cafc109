"""Small exports, and what ingestion alone has committed of them."""

import csv
import io
import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from billing_assets.checks.freshness import freshness_checks
from billing_assets.checks.runner import run_checks
from billing_assets.pipeline.ingest.load import load_source
from tests.speed.opening import kept_open, looked_at

FOCUS = 'start_date = 2026-06-01\n[sources.focus]\npath = "in/**/*"\n'
GCP = 'start_date = 2026-06-01\n[sources.gcp]\npath = "in/**/*"\n'


def june(day):
    return date(2026, 5, 31) + timedelta(day)


def focus_row(day, cost=1, **columns):
    """`day` counts from 1 June 2026."""
    return {
        "BilledCost": cost,
        "BillingCurrency": "USD",
        "BillingAccountId": "payer",
        "SubAccountId": "shop",
        "BillingPeriodStart": f"{june(day).replace(day=1)}T00:00:00Z",
        "ChargePeriodStart": f"{june(day)}T00:00:00Z",
        "ChargePeriodEnd": f"{june(day + 1)}T00:00:00Z",
        "ChargeCategory": "Usage",
        "ProviderName": "AWS",
        "ServiceName": "Compute",
    } | columns


def days(first, last, cost=1, **columns):
    return [focus_row(day, cost, **columns) for day in range(first, last + 1)]


def hours(day, first, last, cost=1, **columns):
    start = datetime.combine(june(day), time.min)
    at = [f"{start + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}" for hour in range(25)]
    return [
        focus_row(day, cost, ChargePeriodStart=at[n], ChargePeriodEnd=at[n + 1], **columns)
        for n in range(first, last + 1)
    ]


def at(day, hour=9):
    return datetime.combine(june(day), datetime.min.time(), UTC) + timedelta(hours=hour)


def on(site, day, hour=13):
    site.configure(FOCUS).now = at(day, hour)
    return site


def machines(first, last, cost=10, names="abcd", **columns):
    return [row for name in names for row in days(first, last, cost, ResourceId=name, **columns)]


def gcp_row(day, cost=1, exported=None, **columns):
    return {
        "billing_account_id": "A",
        "service": {"description": "Cloud Run"},
        "project": {"id": "shop"},
        "usage_start_time": f"{june(day)} 00:00:00 UTC",
        "usage_end_time": f"{june(day + 1)} 00:00:00 UTC",
        "export_time": f"{june(exported or day + 1)} 04:00:00 UTC",
        "cost": cost,
        "currency": "USD",
        "currency_conversion_rate": 1,
        "credits": [],
        "labels": [],
        "invoice": {"month": f"{june(exported or day):%Y%m}"},
        "cost_type": "regular",
    } | columns


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def ingest(site, window=None):
    project = site.project
    with kept_open(project):
        return load_source(project, project.sources[0], window)


def _read(site, sql):
    with looked_at(site.project) as warehouse:
        return warehouse.query(sql)


def committed(site):
    """Net dollars by day of June for each known day, once the raw rows are seen to agree with the ledger."""
    project = site.project
    table = project.sources[0].raw_tables[0]
    net = "cost + credit_amount" if "credit_amount" in table.columns else "cost"
    sql = f"""
        with loads as (
            select * from ops.load_ledger
            qualify row_number() over (partition by usage_date, scope order by sequence desc) = 1
        )
        select
            usage_date, coalesce(sum({net}), 0) as cost, count(line_id) as lines, count(distinct line_id) as ids,
            (select sum(row_count) from loads as day where day.usage_date = loads.usage_date) as ledger_lines,
            (select sum(amount) from billing_app.billing_snapshots as day where day.usage_date = loads.usage_date)
                as stated
        from loads left join {table.name} using (usage_date, scope, load_id) group by 1
    """
    days = _read(site, sql)
    for day in days:
        assert day["lines"] == day["ids"] == day["ledger_lines"]
        assert day["cost"] == (day["stated"] or 0)
    return {(day["usage_date"] - june(0)).days: day["cost"] for day in days}


def loaded(site, window=None):
    ingest(site, window)
    return committed(site)


def total(site) -> Decimal:
    return sum(loaded(site).values())


def final_days(site):
    rows = _read(site, "select distinct usage_date from ops.load_ledger where is_final")
    return {(row["usage_date"] - june(0)).days for row in rows}


def proven_days(site):
    """The days that are not missing, and whether each is final."""
    sql = """
        select usage_date, bool_or(is_final) as is_final
        from (
            from ops.load_ledger qualify row_number() over (partition by usage_date, scope order by sequence desc) = 1
        )
        where proves_day group by 1
    """
    rows = _read(site, sql)
    return {(row["usage_date"] - june(0)).days: row["is_final"] for row in rows}


def alerts(site):
    """Every alert that the freshness check has raised so far."""
    ingest(site)
    project = site.project
    list(run_checks(project, freshness_checks(project), project.history))
    return site.alerts()


def raw_count(site):
    return _read(site, f"select count(*) as n from {site.project.sources[0].raw_tables[0].name}")[0]["n"]


def assert_held(site, *names):
    [alert] = [each for each in alerts(site) if each["alert_key"].startswith("held")]
    assert all(name in alert["body"] for name in names)
    assert len(alerts(site)) == len(site.alerts()) == 1
    return alert["body"]
