"""Reading the gaps that sources have reported. BigQuery bills nothing for it."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from billing_assets.connector.delivery import Gap
from billing_assets.connector.exports.layout import ExportSource
from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.core.errors import NothingBuiltError
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.loads import SOURCE_GAPS


class Closing(NamedTuple):
    """A day on which a closed export's cost went out of sight, so that earlier days no longer compare."""

    source: str
    vendor: str
    day: date


def read_gaps(reader: Reader, source: str) -> list[Gap]:
    """Those that leave days missing."""
    return [gap for gap in _read(reader, source) if gap.kind != "closed"]


def read_closings(reader: Reader, sources: Iterable[Source]) -> list[Closing]:
    return [
        Closing(source.name, gap.vendor, day)
        for source in sources
        if isinstance(source, ExportSource) and (source.closed_exports or source.closed_accounts)
        for gap in _read(reader, source.name)
        if gap.kind == "closed"
        for day in gap.days
    ]


def _read(reader: Reader, source: str) -> list[Gap]:
    try:
        rows = [row for row in reader.read_whole(SOURCE_GAPS) if row["source"] == source]
    except NothingBuiltError:
        return []  # an earlier release wrote the warehouse, and no run has added the table yet
    current = max((row["sequence"] for row in rows), default=0)
    gaps = {
        Gap(row["kind"], row["id"], row["cause"], row["vendor"], Window.inclusive(row["first_day"], row["last_day"]))
        for row in rows
        if row["sequence"] == current and row["kind"]
    }
    return sorted(gaps, key=lambda gap: (gap.days, gap.id))
