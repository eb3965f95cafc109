"""The sample company's Cloud Billing export, as one file of JSON lines for each month that Google appended in."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from billing_assets.core.days import DAY, Window, midnight
from billing_assets.demo.company import GCP_PROJECTS, GRANT_USD, Company
from billing_assets.demo.exports import exported_blocks, write_if_changed

PROD, STAGING, DATA = GCP_PROJECTS


@dataclass(frozen=True)
class Line:
    project: str | None
    service: str
    sku: str
    daily_usd: str = "0"
    unit: str = "hour"
    unit_price: str = "1"
    resource: str | None = None
    app: str | None = None
    follows_traffic: bool = False
    discount: str = "0"
    is_on_credit: bool = False
    """The start-up grant pays for it while it lasts."""


_DATABASE = Line(
    PROD, "Cloud SQL", "PostgreSQL: Regional vCPU", "9.10", "hour", "0.0948", "orders-db", is_on_credit=True
)
_STAGING_MACHINE = Line(STAGING, "Compute Engine", "E2 Instance Core", "1.60", "hour", "0.021811", "worker-1", "api")
_HALVED_AFTER = 30 * DAY  # too small a fall for an incident, but a saving
_QUERIES = Line(DATA, "BigQuery", "Analysis", "14.83", "tebibyte", "6.25")
_QUERIES_AFTER_THE_CHANGE = Decimal("159.83")  # what the sample query jobs add up to
_LINES = (
    Line(PROD, "Cloud Run", "Services CPU", "7.40", "second", "0.000024", "storefront", "web", True),
    Line(PROD, "Cloud Run", "Services CPU", "6.10", "second", "0.000024", "orders-api", "api", True),
    Line(PROD, "Compute Engine", "N2 Instance Core", "6.07", "hour", "0.031611", "worker-1", "api", discount="0.2"),
    _DATABASE,
    Line(PROD, "Cloud Logging", "Log Storage cost", "2.20", "gibibyte", "0.50", follows_traffic=True),
    Line(PROD, "Cloud Storage", "Standard Storage US", "1.60", "gibibyte month", "0.026", "product-images", "web"),
    Line(PROD, "Networking", "Cloud NAT Data Processing", "0.85", "gibibyte", "0.045"),
    Line(STAGING, "Cloud Run", "Services CPU", "1.30", "second", "0.000024", "storefront", "web"),
    Line(STAGING, "Cloud Run", "Services CPU", "1.10", "second", "0.000024", "orders-api", "api"),
    _STAGING_MACHINE,
    _QUERIES,
)


def write_files(folder: Path, company: Company) -> None:
    months: dict[str, list[str]] = defaultdict(list)
    for row in (*_usage(company), *_tax(company), *_correction(company)):
        if row["export_time"] <= company.now:
            months[f"{row['export_time']:%Y-%m}"].append(json.dumps(row, default=_as_text) + "\n")
    for month, lines in months.items():
        write_if_changed(folder / "gcp" / f"exported-{month}.jsonl", "".join(lines))


def _usage(company: Company) -> Iterator[dict[str, Any]]:
    balance = GRANT_USD
    for block in exported_blocks(company):
        for line in _LINES:
            has_changed = line is _QUERIES and block.start.date() >= company.tile_change_day
            daily = _QUERIES_AFTER_THE_CHANGE if has_changed else Decimal(line.daily_usd)
            if line is _STAGING_MACHINE and block.start.date() >= company.start_date + _HALVED_AFTER:
                daily /= 2
            cost = block.share(daily, f"gcp {line.project} {line.service} {line.resource}", line.follows_traffic)
            row = _row(line, cost, block.start, block.end, block.exported)
            if line.is_on_credit and (granted := min(cost, balance)):
                balance -= granted
                row["credits"].append({"name": "Start-up programme", "type": "PROMOTION", "amount": -granted})
            yield row


def _tax(company: Company) -> Iterator[dict[str, Any]]:
    """Known only once the month is invoiced."""
    for month in (Window.month_of(day) for day in company.days if day.day == 1):
        start, end = midnight(month.start), midnight(month.end)
        yield _row(Line(None, "Invoice", "Tax"), Decimal("11.40"), start, end, end + 2 * DAY) | {"cost_type": "tax"}


def _correction(company: Company) -> Iterator[dict[str, Any]]:
    """Five weeks late, with the original usage time and a later invoice."""
    start = midnight(company.start_date + 10 * DAY)
    exported = start + 35 * DAY
    yield _row(_DATABASE, Decimal("-0.76"), start, start + DAY / 4, exported) | {
        "cost_type": "adjustment",
        "invoice": {"month": f"{exported:%Y%m}"},
        "adjustment_info": {"id": "sample-1", "mode": "PARTIAL_CORRECTION", "type": "USAGE_CORRECTION"},
    }


def _row(line: Line, cost: Decimal, start: datetime, end: datetime, exported: datetime) -> dict[str, Any]:
    credit = {"name": "Sustained Usage Discount", "type": "SUSTAINED_USAGE_DISCOUNT"}
    discount = round(cost * Decimal(line.discount), 6)
    return {
        "billing_account_id": "000000-5A3B1E-000000",
        "service": {"description": line.service},
        "sku": {"description": line.sku},
        "usage_start_time": start,
        "usage_end_time": end,
        "export_time": exported,
        "project": {"id": line.project},
        "labels": [{"key": "app", "value": line.app}] if line.app else [],
        "location": {"location": "us-central1", "region": "us-central1"},
        "resource": {"name": line.resource},
        "cost": cost,
        "currency": "USD",
        "currency_conversion_rate": 1,
        "usage": {"amount_in_pricing_units": round(cost / Decimal(line.unit_price), 6), "pricing_unit": line.unit},
        "credits": [credit | {"amount": -discount}] if discount else [],
        "invoice": {"month": f"{start:%Y%m}"},
        "cost_type": "regular",
    }


def _as_text(value: Decimal | datetime) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else f"{value:%Y-%m-%d %H:%M:%S} UTC"
