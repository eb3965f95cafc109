"""Noticing when a day that had settled gets a new total, also by gaining or losing a whole source or vendor."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from operator import itemgetter

from billing_assets.analysis.duplicates.record import read_copies
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Row, Warehouse
from billing_assets.warehouse.tables.runs import DAILY_TOTALS

_KEYS = ("source", "vendor", "usage_date")
_key = itemgetter(*_KEYS)


def record_totals(project: Project, warehouse: Warehouse, window: Window) -> None:
    built = warehouse.query(
        "select source, vendor, usage_date, cost_usd, status = 'final' as is_final "
        f"from {warehouse.table('billing_marts.daily_source_status')} where {within('usage_date', window)}"
    )
    # A copy's total is under the other source's name. Its own $0 would read as a restatement once that is removed.
    copies = read_copies(warehouse, project)
    sources = {source.name: source for source in project.sources}

    def had_settled(row: Row, at: datetime) -> bool:
        """A day that is still filling up changes at every run, and that is not news."""
        return row["source"] not in sources or sources[row["source"]].is_final(row["usage_date"], at - DAY)

    counted = [row for row in built if _key(row) not in copies]
    recorded = warehouse.read_whole(DAILY_TOTALS)
    warehouse.append(DAILY_TOTALS, changed_totals(recorded, counted, window, had_settled, project.clock()))


def changed_totals(
    recorded: Sequence[Row],
    built: Sequence[Row],
    window: Window,
    had_settled: Callable[[Row, datetime], bool],
    now: datetime,
) -> list[Row]:
    """The rows to add to `ops.daily_totals`. A day that has become unknown keeps its last known total."""
    inside = (row for row in recorded if row["usage_date"] in window)
    earlier = {_key(row): row for row in sorted(inside, key=itemgetter("sequence"))}
    totals = {_key(row): row for row in built if row["cost_usd"] is not None}
    for key in earlier.keys() - set(map(_key, built)):
        totals[key] = dict(zip(_KEYS, key, strict=True)) | {"cost_usd": None, "is_final": False}

    last_build = max((row["recorded_at"] for row in recorded), default=now)
    shown_days = {day for _, _, day in earlier}
    rows = []
    came_or_went: dict[tuple[str, date], list[Row]] = defaultdict(list)
    for key, total in sorted(totals.items()):
        was = earlier.get(key, {"cost_usd": None, "is_final": False, "sequence": 0})
        if (was["cost_usd"], was["is_final"]) == (total["cost_usd"], total["is_final"]):
            continue
        row = total | {"previous_usd": was["cost_usd"], "sequence": was["sequence"] + 1, "recorded_at": now}
        if was["cost_usd"] is None:
            # A first total changes a day only if the day was shown without it when it was already due.
            is_past = row["usage_date"] in shown_days and had_settled(row, min(last_build, now))
        else:
            is_past = was["is_final"] or had_settled(row, now)
        row["is_restatement"] = is_past and bool(_change(row))
        rows.append(row)
        if None in (row["previous_usd"], row["cost_usd"]):
            came_or_went[row["vendor"], row["usage_date"]].append(row)
    for found in came_or_went.values():
        # One source taking over from another is listed whole, and not at all if the total stands.
        is_news = any(row["is_restatement"] for row in found) and bool(sum(map(_change, found)))
        for row in found:
            row["is_restatement"] = is_news and bool(_change(row))
    return rows


def _change(row: Row) -> Decimal:
    return (row["cost_usd"] or ZERO) - (row["previous_usd"] or ZERO)
