"""The columns that a sheet can have, and the table that keeps its rows."""

import unicodedata
from collections.abc import Mapping

from billing_assets.connector.files.columns import Column, Kind, folded
from billing_assets.warehouse.tables.schema import PAYLOAD, raw_table

ROWS = raw_table("sheet_rows_raw", "A sheet's bills or usage, by day and vendor.", PAYLOAD)

DIMENSIONS = ("service", "project", "environment", "sku", "resource_id", "region", "unit")
_SHARED = ("date", "amount", "currency", "service", "project", "environment")
KEYS = {
    "bills": ("vendor", *_SHARED, "months", "period_start", "period_end", "renews"),
    "usage": (*_SHARED, "sku", "resource_id", "region", "quantity", "unit"),
}
_KINDS: Mapping[str, Kind] = {
    **dict.fromkeys(("date", "period_start", "period_end"), "timestamp"),
    **dict.fromkeys(("amount", "months", "quantity"), "numeric"),
}
# Left unread, a column of currencies would pass euros off as dollars.
_ALIASES = {"currency": ("cur", "curr", "ccy", "currency code")}


def columns_of(kind: str, mapped: Mapping[str, str], has_one_vendor: bool) -> dict[str, Column]:
    """A header that is mapped to one key is not also another's by default."""
    taken = set(map(folded, mapped.values()))
    return {
        key: Column(
            _KINDS.get(key, "string"),
            mapped.get(key, key),
            () if key in mapped else _ALIASES.get(key, ()),
            required=key in mapped or key in ("vendor", "date", "amount"),
        )
        for key in KEYS[kind]
        if key in (*mapped, "date", "amount") or not (folded(key) in taken or (key == "vendor" and has_one_vendor))
    }


def vendor_name(typed: str) -> str:
    """Rules and reports know vendors in lower case."""
    return " ".join(unicodedata.normalize("NFKC", typed).lower().split())
