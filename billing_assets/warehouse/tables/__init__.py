"""The tables that Python writes, other than the raw ones. Each module lists its own in `TABLES`."""

import pkgutil
from functools import cache
from importlib import import_module

from billing_assets.warehouse.tables.schema import Table

_PRIVATE = ("ops.source_memos", "ops.stated_totals")


@cache
def python_tables() -> tuple[Table, ...]:
    modules = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return tuple(table for module in modules for table in getattr(module, "TABLES", ()))


def readable_ops_tables() -> list[Table]:
    """Those that reports and queries may read."""
    return [table for table in python_tables() if table.dataset == "ops" and table.name not in _PRIVATE]
