"""What a source is made from. The names here are the public API for plug-ins; see docs/adding-a-source.md.

Each is imported on first use, because every command imports this package and most need few of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from billing_assets.config.section import Day, EnvName, Text
    from billing_assets.connector.api.client import ApiClient
    from billing_assets.connector.api.cycles import cycle_of, open_months_start
    from billing_assets.connector.api.replies import Amount, Currency, Fault, Moment, Quantity, Reply, Shape
    from billing_assets.connector.api.source import ApiSource
    from billing_assets.connector.delivery import Batch, Delivery, Record, Slice, Stated, VendorFigure, json_batch
    from billing_assets.connector.source import FetchContext, Source
    from billing_assets.core.days import DAY, Window
    from billing_assets.core.errors import SourceError
    from billing_assets.warehouse.tables.schema import raw_table

__all__ = [
    "DAY", "Amount", "ApiClient", "ApiSource", "Batch", "Currency", "Day", "Delivery", "EnvName", "Fault",
    "FetchContext", "Moment", "Quantity", "Record", "Reply", "Shape", "Slice", "Source", "SourceError", "Stated",
    "Text", "VendorFigure", "Window", "cycle_of", "json_batch", "open_months_start", "raw_table",
]  # fmt: skip

# Lightest first: the search stops at the first module that has the name, and only the last imports httpx.
_MODULES = (
    "core.days",
    "core.errors",
    "config.section",
    "warehouse.tables.schema",
    "connector.delivery",
    "connector.source",
    "connector.api.replies",
    "connector.api.cycles",
    "connector.api.source",
    "connector.api.client",
)


def __getattr__(name: str) -> Any:
    for path in _MODULES if name in __all__ else ():
        if hasattr(module := import_module(f"billing_assets.{path}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
