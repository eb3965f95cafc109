"""The sample company's small AWS account, as a FOCUS 1.2 export that is rewritten through each month."""

import csv
import io
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

from billing_assets.core.days import Window
from billing_assets.demo.company import Company
from billing_assets.demo.exports import exported_blocks, write_if_changed

# Service, category, SKU, resource, dollars a day, unit, unit price.
_LINES = (
    ("Amazon Simple Storage Service", "Storage", "TimedStorage", "sample-backups", "2.10", "GB-Months", "0.023"),
    ("Amazon CloudFront", "Networking", "DataTransfer-Out", "sample-downloads", "1.45", "GB", "0.085"),
    ("Amazon Route 53", "Networking", "DNS-Queries", "sample-zone", "0.45", "Requests", "0.0000004"),
)


def write_files(folder: Path, company: Company) -> None:
    months: dict[Window, list[dict[str, object]]] = defaultdict(list)
    for block in exported_blocks(company):
        month = Window.month_of(block.start.date())
        for service, category, sku, resource, daily, unit, price in _LINES:
            cost = block.share(Decimal(daily), f"aws {sku}")
            months[month].append(
                {
                    "BilledCost": cost,
                    "EffectiveCost": cost,
                    "BillingCurrency": "USD",
                    "BillingAccountId": "000000000001",
                    "SubAccountId": "000000000002",
                    "BillingPeriodStart": f"{month.start}T00:00:00Z",
                    "BillingPeriodEnd": f"{month.end}T00:00:00Z",
                    "ChargePeriodStart": f"{block.start:%Y-%m-%dT%H:%M:%SZ}",
                    "ChargePeriodEnd": f"{block.end:%Y-%m-%dT%H:%M:%SZ}",
                    "ChargeCategory": "Usage",
                    "ProviderName": "AWS",
                    "InvoiceIssuerName": "Amazon Web Services, Inc.",
                    "ServiceName": service,
                    "ServiceCategory": category,
                    "SkuId": sku,
                    "ResourceId": resource,
                    "RegionId": "us-east-1",
                    "ConsumedQuantity": round(cost / Decimal(price), 6),
                    "ConsumedUnit": unit,
                    "Tags": '{"team": "platform"}',
                }
            )
    for month, rows in months.items():
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        write_if_changed(folder / "focus" / f"{month.start:%Y-%m}" / "aws.csv", text.getvalue())
