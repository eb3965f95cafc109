"""What the stored rows of bills and of usage share."""

import hashlib
from decimal import Decimal
from typing import Any

from billing_assets.config.settings import Settings
from billing_assets.connector.delivery import to_json
from billing_assets.core.errors import SourceError
from billing_assets.vendors.sheet.entries import Entry


def payload_of(entry: Entry) -> dict[str, Any]:
    """Without the row's number, so that sorting the sheet changes nothing."""
    bill = entry.bill
    money = {"amount": bill.amount, "currency": bill.currency, "invoice_month": f"{bill.billed_on:%Y-%m}"}
    return {**entry.details, "service": bill.service, **money}


def rate_of(entry: Entry, settings: Settings) -> Decimal:
    """A missing rate fails this source alone. In the build it would stop every other."""
    bill = entry.bill
    if rate := settings.units_per_usd(bill.currency, bill.billed_on):
        return rate
    raise SourceError(
        f'{entry.place} is in {bill.currency}, which has no rate. Add [[currency_rates]] with currency = "'
        f'{bill.currency}", per_usd and from = {bill.billed_on} or earlier to {settings.file.name}.'
    )


def fingerprint(value: Any) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:10]
