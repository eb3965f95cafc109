"""The sample company's invoices, as one export that is replaced each day."""

import os
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import count, takewhile
from pathlib import Path

from billing_assets.core.days import DAY, midnight, months_after
from billing_assets.demo.company import Company

_HEADER = "invoice_id,merchant_id,status,currency,amount,date,period_start,period_end"
_LARGEST_PLAN = 3600
# Merchants are numbered by size. One has outgrown its plan, one is on a trial, and one pays and has not begun.
_YEARLY, _LOSING, _IN_EUROS, _REFUNDED, _ON_TRIAL, _IDLE = 2, 3, 5, 8, 17, 41


def write_files(folder: Path, company: Company) -> None:
    file, today = folder / "revenue" / "invoices.csv", company.days.last
    file.parent.mkdir(parents=True, exist_ok=True)
    rows = [",".join(map(str, row)) for number in range(1, _IDLE + 1) for row in _invoices(number, company)]
    text, saved = "\n".join([_HEADER, *rows, ""]), midnight(today).timestamp()
    if not file.exists() or file.read_text() != text or file.stat().st_mtime != saved:
        file.write_text(text)
        os.utime(file, (saved, saved))


def _invoices(number: int, company: Company) -> Iterator[tuple[str, str, str, str, Decimal, date, date, date]]:
    if number == _ON_TRIAL:
        return
    months = 12 if number == _YEARLY else 1
    price = Decimal(149 if number == _LOSING else _LARGEST_PLAN // number * months)
    merchant, currency = f"merchant-{number:03}", "EUR" if number == _IN_EUROS else "USD"
    first = company.start_date - (31 + number % 30) * DAY
    starts = (months_after(first, term * months) for term in count())
    for term, start in enumerate(takewhile(lambda day: day < company.days.last, starts)):
        invoice, end = f"in-{number:03}-{term:03}", months_after(first, (term + 1) * months)
        yield invoice, merchant, "paid", currency, price, start, start, end
        if number == _REFUNDED and term == 2:
            yield f"{invoice}-void", merchant, "void", currency, price * 10, start, start, end
            yield f"{invoice}-refund", merchant, "paid", currency, -price / 4, start, start, end
