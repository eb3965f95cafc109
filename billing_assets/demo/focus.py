"""The sample company's hosted cache, whose vendor gives a FOCUS file that names no provider."""

from decimal import Decimal
from pathlib import Path

from billing_assets.core.days import DAY
from billing_assets.demo.company import LATE_SERVICE, Company
from billing_assets.demo.exports import daily_shares, write_csv

_LATE_USD = Decimal("12.40")


def write_files(folder: Path, company: Company) -> None:
    rows = [
        {
            "BilledCost": cost,
            "EffectiveCost": cost,
            "BillingCurrency": "USD",
            "BillingAccountId": "sample-cache",
            "BillingPeriodStart": f"{day:%Y-%m}-01T00:00:00Z",
            "ChargePeriodStart": f"{day}T00:00:00Z",
            "ChargePeriodEnd": f"{day + DAY}T00:00:00Z",
            "ChargeCategory": "Usage",
            "ServiceName": "Redis Cloud",
            "ServiceCategory": "Databases",
            "ResourceId": "sample-sessions",
            "ConsumedQuantity": 24 * elapsed,
            "ConsumedUnit": "Hours",
            "Tags": '{"team": "platform"}',
        }
        for day, cost, elapsed in daily_shares(company, Decimal("0.50"), "redis")
    ]
    if company.now >= company.corrected_at:
        [last] = [row for row in rows if row["ChargePeriodStart"] == f"{company.closed_month.last}T00:00:00Z"]
        late = {"BilledCost": _LATE_USD, "EffectiveCost": _LATE_USD, "ConsumedQuantity": "", "ConsumedUnit": ""}
        rows.append(last | late | {"ChargeCategory": "Adjustment", "ServiceName": LATE_SERVICE})
    write_csv(folder / "redis" / "focus.csv", rows)
