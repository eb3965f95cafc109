"""Splitting a day's total. Twilio's categories overlap, and neither a reply nor a name says which holds which."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from billing_assets.connector.delivery import Record, Stated
from billing_assets.core.money import HALF_A_CENT, ZERO
from billing_assets.vendors.twilio.records import TOTAL, UsageRecord

# By Twilio's descriptions of them, none of these holds any part of another.
_SERVICES = {
    "SMS": ("sms", "sms-messages-carrierfees", "failed-message-processing-fee"),
    "MMS": ("mms", "mms-messages-carrierfees"),
    "Channels": ("channels",),
    "A2P Registration": ("a2p-registration-fees",),
    "Voice": ("calls", "calls-sip", "calls-client"),
    "Recordings": ("recordings", "recordingstorage", "transcriptions"),
    "SIP Trunking": ("trunking-origination", "trunking-termination"),
    "Phone Numbers": ("phonenumbers", "shortcodes"),
    "Lookup": ("lookups",),
    "Video": ("pv",),
}
# `as_of` moves with every call, and would make each day look changed.
_NOT_STORED = ("as_of", "uri", "subresource_uris")


class Split(NamedTuple):
    records: list[Record]
    overlaps: bool
    """The categories came to more than the total, so the total stands alone."""


def split_day(day: date, found: Mapping[str, UsageRecord]) -> Split:
    """A record for each category with a price, and the total's record for whatever is in none of them."""
    total = found[TOTAL]
    parts = [
        (service, part, part.price)
        for service, categories in _SERVICES.items()
        for part in map(found.get, categories)
        if part and part.price and part.price_unit in (None, total.currency)
    ]
    whole = total.price or ZERO
    rest = whole - sum(price for _, _, price in parts)
    if overlaps := bool(parts) and rest <= -HALF_A_CENT:
        parts, rest = [], whole

    def record(service: str, row: UsageRecord, cost: Decimal) -> Record:
        payload = row.payload(service=service, cost=cost, currency=total.currency)
        kept = {key: value for key, value in payload.items() if key not in _NOT_STORED}
        return Record(day, kept, Stated(total.currency, cost))

    return Split([record(*part) for part in (*parts, ("Other", total, rest)) if part[2]], overlaps)
