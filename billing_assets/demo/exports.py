"""What the sample's billing exports share: six-hour blocks of usage, and files that change only with their rows."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import Any

from billing_assets.core.days import DAY, midnight
from billing_assets.demo.company import Company

_BLOCKS_A_DAY = 4
_MICRO = Decimal("0.000001")


@dataclass(frozen=True)
class Block:
    start: datetime
    end: datetime
    company: Company

    @property
    def exported(self) -> datetime:
        return self.end + timedelta(minutes=30)

    def share(self, daily: Decimal, series: str, follows_traffic: bool = False) -> Decimal:
        """This block's part of a daily amount. It never changes once exported."""
        day = self.start.date()
        whole_day = replace(self.company, now=midnight(day + DAY))
        factor = whole_day.traffic(day, series) if follows_traffic else whole_day.noise(day, series, percent=1)
        return (daily * factor / _BLOCKS_A_DAY).quantize(_MICRO)


def exported_blocks(company: Company) -> Iterator[Block]:
    length = DAY / _BLOCKS_A_DAY
    for day in company.days:
        for start in (midnight(day) + number * length for number in range(_BLOCKS_A_DAY)):
            if (block := Block(start, start + length, company)).exported <= company.now:
                yield block


def daily_shares(company: Company, daily: Decimal, series: str) -> Iterator[tuple[date, Decimal, Decimal]]:
    """For an export of daily rows: each day, its amount so far, and how much of the day that covers."""
    for day, blocks in groupby(exported_blocks(company), lambda block: block.start.date()):
        shares = [block.share(daily, series) for block in blocks]
        yield day, sum(shares, Decimal(0)), Decimal(len(shares)) / _BLOCKS_A_DAY


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        write_if_changed(path, text.getvalue())


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_bytes() != text.encode():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
