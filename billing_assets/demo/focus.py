"""The sample company's small AWS account, as a FOCUS 1.2 export that is rewritten through each month."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from billing_assets.core.days import DAY, Window, midnight
from billing_assets.demo.company import Company
from billing_assets.demo.exports import exported_blocks, write_if_changed


class Line(NamedTuple):
    service: str
    category: str
    sku: str
    resource: str
    daily_usd: str
    unit: str
    unit_price: str


_SERVER = Line("Amazon Elastic Compute Cloud", "Compute", "BoxUsage", "sample-search", "1.50", "Hours", "0.0625")
_LINES = (
    Line("Amazon Simple Storage Service", "Storage", "TimedStorage", "sample-backups", "2.10", "GB-Months", "0.023"),
    Line("Amazon CloudFront", "Networking", "DataTransfer-Out", "sample-downloads", "1.45", "GB", "0.085"),
    Line("Amazon Route 53", "Networking", "DNS-Queries", "sample-zone", "0.45", "Requests", "0.0000004"),
    _SERVER,
)
# From its day on, a Savings Plan that was paid for a year ahead covers the server, at a fifth less.
_PLAN = Line("Savings Plans for AWS Compute usage", "Compute", "ComputeSP", "sample-plan", "1.20", "Count", "438")
_PLAN_STARTS_AFTER, _PLAN_LASTS = 20 * DAY, 365 * DAY


def write_files(folder: Path, company: Company) -> None:
    months: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in _rows(company):
        months[row["BillingPeriodStart"][:7]].append(row)
    for month, rows in months.items():
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        write_if_changed(folder / "focus" / month / "aws.csv", text.getvalue())


def _rows(company: Company) -> Iterator[dict[str, Any]]:
    bought = midnight(company.start_date) + _PLAN_STARTS_AFTER
    plan = {"CommitmentDiscountId": _PLAN.resource}
    for block in exported_blocks(company):
        if block.start == bought:
            purchase = {"ChargeCategory": "Purchase", "ChargeFrequency": "One-Time", "EffectiveCost": 0}
            yield _row(_PLAN, Decimal(_PLAN.unit_price), bought, bought + _PLAN_LASTS) | plan | purchase
        for line in _LINES:
            row = _row(line, block.share(Decimal(line.daily_usd), f"aws {line.sku}"), block.start, block.end)
            if line is _SERVER and bought <= block.start < bought + _PLAN_LASTS:
                row |= plan | {
                    "BilledCost": 0,
                    "EffectiveCost": Decimal(_PLAN.daily_usd) / (DAY // (block.end - block.start)),
                }
            yield row


def _row(line: Line, cost: Decimal, start: datetime, end: datetime) -> dict[str, Any]:
    month = Window.month_of(start.date())
    return {
        "BilledCost": cost,
        "EffectiveCost": cost,
        "ListCost": cost,
        "BillingCurrency": "USD",
        "BillingAccountId": "000000000001",
        "SubAccountId": "000000000002",
        "BillingPeriodStart": f"{month.start}T00:00:00Z",
        "BillingPeriodEnd": f"{month.end}T00:00:00Z",
        "ChargePeriodStart": f"{start:%Y-%m-%dT%H:%M:%SZ}",
        "ChargePeriodEnd": f"{end:%Y-%m-%dT%H:%M:%SZ}",
        "ChargeCategory": "Usage",
        "ChargeFrequency": "Usage-Based",
        "CommitmentDiscountId": None,
        "ProviderName": "AWS",
        "InvoiceIssuerName": "Amazon Web Services, Inc.",
        "ServiceName": line.service,
        "ServiceCategory": line.category,
        "SkuId": line.sku,
        "ResourceId": line.resource,
        "RegionId": "us-east-1",
        "ConsumedQuantity": round(cost / Decimal(line.unit_price), 6),
        "ConsumedUnit": line.unit,
        "Tags": '{"team": "platform"}',
    }
