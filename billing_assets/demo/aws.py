"""The sample company's small AWS account, as a Cost and Usage Report 2.0 that is rewritten through each month."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from billing_assets.core.days import DAY, midnight
from billing_assets.demo.company import Company
from billing_assets.demo.exports import exported_blocks, write_csv


class Line(NamedTuple):
    service: str
    code: str
    sku: str
    resource: str
    daily_usd: str
    unit: str
    unit_price: str


_SERVER = Line("Amazon Elastic Compute Cloud", "AmazonEC2", "BoxUsage", "sample-search", "1.50", "Hours", "0.0625")
_LINES = (
    Line("Amazon Simple Storage Service", "AmazonS3", "TimedStorage", "sample-backups", "2.10", "GB-Months", "0.023"),
    Line("Amazon CloudFront", "AmazonCloudFront", "DataTransfer-Out", "sample-downloads", "1.45", "GB", "0.085"),
    Line("Amazon Route 53", "AmazonRoute53", "DNS-Queries", "sample-zone", "0.45", "Requests", "0.0000004"),
    _SERVER,
)
# From its day on, a Savings Plan that was paid for a year ahead covers the server, at a fifth less.
_PLAN = Line(
    "Savings Plans for AWS Compute usage", "ComputeSavingsPlans", "ComputeSP", "sample-plan", "1.20", "Count", "438"
)
_PLAN_STARTS_AFTER, _PLAN_LASTS = 20 * DAY, 365 * DAY


def write_files(folder: Path, company: Company) -> None:
    months: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in _rows(company):
        months[row["bill_billing_period_start_date"][:7]].append(row)
    for month, rows in months.items():
        write_csv(folder / "aws" / month / "cur.csv", rows)


def _rows(company: Company) -> Iterator[dict[str, Any]]:
    bought = midnight(company.start_date) + _PLAN_STARTS_AFTER
    plan = {"savings_plan_savings_plan_a_r_n": _PLAN.resource}
    for block in exported_blocks(company):
        if block.start == bought:
            yield _row("SavingsPlanUpfrontFee", _PLAN, Decimal(_PLAN.unit_price), bought, bought + _PLAN_LASTS) | plan
        for line in _LINES:
            cost = block.share(Decimal(line.daily_usd), f"aws {line.sku}")
            if line is _SERVER and bought <= block.start < bought + _PLAN_LASTS:
                effective = Decimal(_PLAN.daily_usd) / (DAY // (block.end - block.start))
                covered = _row("SavingsPlanCoveredUsage", line, cost, block.start, block.end) | plan
                yield covered | {"savings_plan_savings_plan_effective_cost": effective}
                yield covered | {"line_item_line_item_type": "SavingsPlanNegation", "line_item_unblended_cost": -cost}
            else:
                yield _row("Usage", line, cost, block.start, block.end)


def _row(kind: str, line: Line, cost: Decimal, start: datetime, end: datetime) -> dict[str, Any]:
    return {
        "bill_payer_account_id": "000000000001",
        "bill_billing_period_start_date": f"{start:%Y-%m}-01T00:00:00Z",
        "line_item_usage_account_id": "000000000002",
        "line_item_usage_account_name": "sample-platform",
        "line_item_line_item_type": kind,
        "line_item_usage_start_date": f"{start:%Y-%m-%dT%H:%M:%SZ}",
        "line_item_usage_end_date": f"{end:%Y-%m-%dT%H:%M:%SZ}",
        "line_item_product_code": line.code,
        "line_item_usage_type": line.sku,
        "line_item_resource_id": line.resource,
        "line_item_usage_amount": round(cost / Decimal(line.unit_price), 6),
        "line_item_currency_code": "USD",
        "line_item_unblended_cost": cost,
        "pricing_unit": line.unit,
        "product": f'{{"product_name": "{line.service}"}}',
        "product_region_code": "us-east-1",
        "resource_tags": '{"user_team": "platform"}',
        "savings_plan_savings_plan_a_r_n": None,
        "savings_plan_savings_plan_effective_cost": None,
    }
