"""Fetching a sheet run after run, with the ledger and memo kept in memory."""

import io
import json
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

import openpyxl

from billing_assets.connector.delivery import to_json
from billing_assets.pipeline.ingest.load import fetch_context
from billing_assets.vendors.sheet.columns import ROWS
from tests.harness import Site

RATES = "".join(
    f'[[currency_rates]]\ncurrency = "{code}"\nper_usd = 0.8\nfrom = 2020-01-01\n' for code in ("EUR", "GBP", "CAD")
)


def workbook(tabs: dict[str, list[list]], formats: dict[str, str] | None = None, hidden=()) -> bytes:
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        tab.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            tab.append(row)
        for cell, number_format in (formats or {}).items():
            tab[cell].number_format = number_format
    book.save(content := io.BytesIO())
    return content.getvalue()


class Kept:
    def __init__(self, site: Site):
        self.site, self.memo, self.slices, self.payloads, self.bills = site, {}, {}, {}, []

    def fetch(self, content=None, keys="", name=None):
        if content is not None:
            self.site.write(f"bills/{name or ('a.csv' if isinstance(content, str) else 'a.xlsx')}", content)
        project = self.site.configure(
            f'start_date = 2026-05-01\n{RATES}[sources.sheet]\npath = "bills"\n{keys}'
        ).project
        with fetch_context(project) as blank:
            history = {ROWS.name: list(self.slices.values())}
            context = replace(blank, is_ordinary=True, memo=self.memo, history=history)
            delivery = project.sources[0].fetch(project.history, context)
        for batch in delivery.batches:
            rows = defaultdict(list)
            for row in batch.rows:
                rows[row["usage_date"], row["scope"]].append(json.loads(row["payload"]))
            for part in batch.slices:
                key = part.usage_date, part.scope
                if key not in self.slices or self.slices[key].content_hash != part.content_hash:
                    self.payloads[key] = rows[key]
                self.slices[key] = part
        self.memo = json.loads(to_json(delivery.memo or self.memo))
        self.bills = self.bills if delivery.bills is None else delivery.bills
        return delivery

    def read(self, content, keys="") -> list[tuple]:
        self.fetch(content, keys)
        return [(bill.vendor, str(bill.billed_on), bill.amount, bill.currency) for bill in self.bills]

    @property
    def total(self) -> Decimal:
        return sum(Decimal(row.get("billed", row["amount"])) for rows in self.payloads.values() for row in rows)

    @property
    def awaited(self) -> dict[str, str]:
        """Each vendor's first unfinished day."""
        found = sorted((key for key, part in self.slices.items() if not part.is_final), reverse=True)
        return {vendor: str(day) for day, vendor in found}
