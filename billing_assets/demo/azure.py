"""The sample company's Azure subscription, as an actual and an amortized export of cost details."""

from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from billing_assets.core.days import DAY
from billing_assets.demo.company import Company
from billing_assets.demo.exports import daily_shares, write_csv

_STORAGE = {"MeterCategory": "Storage", "ServiceFamily": "Storage", "ProductName": "Cool LRS", "UnitOfMeasure": "1 GB"}
_BUILDER = {
    "MeterCategory": "Virtual Machines",
    "ServiceFamily": "Compute",
    "ProductName": "B2s",
    "UnitOfMeasure": "1 Hour",
    "PricingModel": "Reservation",
    "ProductOrderId": "sample-reservation",
}
_RESERVED_DAILY_USD = Decimal("0.40")
_DELETED_AFTER = 40 * DAY


def write_files(folder: Path, company: Company) -> None:
    """A machine is reserved on the first day, and again each year, though it is soon deleted."""
    actual, amortized = [], []
    for day, cost, elapsed in daily_shares(company, Decimal("0.60"), "azure storage"):
        if not (day - company.start_date) % (365 * DAY):
            purchase = {"ChargeType": "Purchase", "Frequency": "OneTime", "Term": 12}
            actual.append(_row(day, 365 * _RESERVED_DAILY_USD, 1, _BUILDER) | purchase)
        storage = _row(day, cost, cost * 100, _STORAGE)
        reserved = _row(day, _RESERVED_DAILY_USD * elapsed, 24 * elapsed, _BUILDER)
        if day < company.start_date + _DELETED_AFTER:
            actual += [storage, _row(day, Decimal(0), 24 * elapsed, _BUILDER)]
            amortized += [storage, reserved]
        else:
            actual.append(storage)
            amortized += [storage, reserved | {"ChargeType": "UnusedReservation"}]
    write_csv(folder / "azure" / "actual.csv", actual)
    write_csv(folder / "azure" / "amortized.csv", amortized)


def _row(day: date, cost: Decimal, quantity: Decimal | int, meter: dict[str, str]) -> dict[str, Any]:
    return {
        "BillingAccountId": "1000001",
        "SubscriptionId": "00000000-0000-0000-0000-000000000001",
        "SubscriptionName": "sample-windows",
        "ResourceId": f"sample-{meter['ServiceFamily'].lower()}",
        "ResourceLocation": "EastUS",
        "Date": f"{day:%m/%d/%Y}",
        "Quantity": quantity,
        "CostInBillingCurrency": cost,
        "BillingCurrencyCode": "USD",
        "ChargeType": "Usage",
        "Frequency": "UsageBased",
        "Term": None,
        "PricingModel": "OnDemand",
        "ProductOrderId": None,
        "Tags": '"team": "platform"',
    } | meter
