"""Keeping the totals that vendors give for a whole month or cycle."""

import logging
from datetime import datetime

from billing_assets.connector.delivery import VendorFigure
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.core.money import stored
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.tables.loads import VENDOR_FIGURES

log = logging.getLogger(__name__)


def fetch_figures(source: Source, window: Window, context: FetchContext) -> list[VendorFigure]:
    try:
        return source.vendor_figures(window, context)
    except SourceError as error:
        log.warning("%s: the vendor's own total is unknown, which affects no cost: %s", source.name, error)
        return []


def store_figures(warehouse: Warehouse, source: Source, figures: list[VendorFigure], now: datetime) -> None:
    rows = [
        {
            "source": source.name,
            "vendor": source.vendor,
            "period_start": figure.period.start,
            "period_end": figure.period.end,
            "measure": figure.measure,
            "amount": stored(figure.amount),
            "origin": figure.origin,
            "fetched_at": now,
        }
        for figure in figures
    ]
    warehouse.append(VENDOR_FIGURES, rows)
