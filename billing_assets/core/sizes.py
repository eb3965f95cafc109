"""Byte counts for people."""

from decimal import Decimal


def show_bytes(count: int | Decimal) -> str:
    size = Decimal(count)
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:,.0f} {unit}" if size >= 10 or unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:,.1f} TiB"
