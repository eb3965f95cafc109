"""Which measures people see of a report, and why they differ. JSON, CSV and the API carry them all.

A report declares its columns as billed cost, and marks those that can be counted another way with `measure`.
`in_every_measure` adds their counterparts, and `for_people` picks among them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from billing_assets.analysis.measures import PARTS, measures_differ, name_difference
from billing_assets.core.cost_model import Counting
from billing_assets.core.money import HALF_A_CENT, ZERO, dollars
from billing_assets.core.notes import Difference
from billing_assets.core.text import first_few
from billing_assets.reports.report import Column, Report, Section

Row = Mapping[str, Any]

TOTALS = ("cost_usd", "mtd_cost_usd", "cost_per_unit_usd", "after_usd")
DIFFERENCE = Column("difference", "Difference")
PART_MONTH = Column(
    "part_month",
    "Part month",
    nullable=True,
    description="With `month`: the days that the row holds, unless it has them all. `status` is of those days.",
)

_COST, _ESTIMATE = "cost_usd", "estimated_cost_usd"
_ESTIMATES = (_ESTIMATE, "estimated_usd", "is_estimated")
_AS_READ = (Counting.UNDERLYING, Counting.AMORTIZED, Counting.BILLED, Counting.GROSS)
_CAUSES = {"credits": "promotional credits", "prepaid": "prepayments", "amortized": "amortization"}
_MOST_VENDORS_NAMED = 6
# Less than this is a provider's rounding.
_FAR_SHARE, _FAR_USD = Decimal("0.02"), Decimal("0.10")


def leading(chosen: Counting | None) -> Counting:
    """The measure that ranks and is read first."""
    return chosen or Counting.UNDERLYING


def key_in(measure: Counting, key: str = _COST) -> str:
    """What a billed column is called in a measure: `mtd_underlying_cost_usd`, or `underlying_change_usd`."""
    if measure is Counting.BILLED:
        return key
    if key == _ESTIMATE:
        return f"estimated_{measure}_usd"
    return key.replace(_COST, measure.column) if key.endswith(_COST) else f"{measure}_{key}"


def in_every_measure(*columns: Column, measures: Iterable[Counting] = Counting) -> tuple[Column, ...]:
    """The columns, then the counterparts that they lack. These come last, so that no column of a CSV moves."""
    keys = {column.key for column in columns}
    counterparts = (
        replace(_counted(column, measure), in_table=False, description=f"As `{column.key}`, in {measure} cost.")
        for measure in measures
        for column in columns
        if column.measure is Counting.BILLED
    )
    return (*columns, *(column for column in counterparts if column.key not in keys))


def for_people(section: Section) -> Section:
    """The section as a table shows it: in the measure chosen, or else underlying, beside billed where that differs."""
    section = _with_part_months(section)
    lead, rows = leading(section.measure), section.rows
    columns = [column for column in section.columns if column.in_table]
    has_cost = any(column.key == _COST and column.measure for column in columns)
    shows_both = has_cost and not section.measure and measures_differ(rows)
    estimate = next((column for column in columns if column.key == _ESTIMATE), None)
    shown: list[Column] = []
    for column in columns:
        if not column.measure:
            shown.append(column)
        elif column.key == _COST and shows_both:
            shown += _side_by_side(column, estimate, rows)
        elif column.key == _COST and section.measure:
            shown.append(_named(column, lead))
        elif not (shows_both and column is estimate):
            shown.append(_counted(column, lead))
    if shows_both:
        rows = [{**row, DIFFERENCE.key: ", ".join(_differences(row))} for row in rows]
    return replace(section, columns=shown, rows=rows)


def caption(report: Report) -> str:
    """The period, the time zone and the measure of a report's tables."""
    shown = [for_people(each) for each in report.sections if each.in_table]
    if not any(column.kind in ("money", "change") for each in shown for column in each.columns):
        return "Days and times are UTC."
    named = {column.measure for each in shown for column in each.columns}
    named |= {row.get("measure") for each in report.sections for row in each.rows[:1]}
    measures = " and ".join(each for each in _AS_READ if each in named)
    counts = report.counts or (measures and f"{measures} cost")
    return f"{report.window}, UTC. " + (f"{counts.capitalize()}, in US dollars." if counts else "US dollars.")


def is_estimate(column: Column) -> bool:
    """Whether the column holds the estimated part of another."""
    return (column.billed_key or column.key) == _ESTIMATE


def is_partly_estimated(column: Column, row: Row) -> bool:
    """Whether the column holds a total, and part of this row's is our estimate."""
    estimates = [key_in(column.measure, _ESTIMATE)] if column.measure else _ESTIMATES
    is_total = (column.billed_key or column.key) in TOTALS and row[column.key] is not None
    return is_total and any(map(row.get, estimates))


def difference_notes(rows: Iterable[Row]) -> list[str]:
    """Why these rows' billed and underlying cost differ, vendor by vendor where the rows name one."""
    sums: dict[str, dict[str, Decimal]] = defaultdict(dict)
    for row in rows:
        total = sums[row.get("vendor") or ""]
        for key in PARTS:
            if key in row:
                total[key] = total.get(key, ZERO) + (row[key] or ZERO)
    vendors = sorted(sums, key=lambda name: (-abs(sums[name]["underlying_cost_usd"] - sums[name][_COST]), name))
    named = [
        f"{name}{', ' if name else ''}{' and '.join(parts)}" for name in vendors if (parts := _amounts(sums[name]))
    ]
    notes = []
    if named:
        found = {cause for total in sums.values() for cause in _differences(total)}
        causes = [text for cause, text in _CAUSES.items() if cause in found]
        listed = first_few(named, _MOST_VENDORS_NAMED, "; ", "; ")
        notes.append(Difference(f"Billed cost differs from underlying cost by {' and '.join(causes)}: {listed}."))
    return notes + [_unexplained_note(name, sums[name]) for name in vendors if _is_far(sums[name])]


def _with_part_months(section: Section) -> Section:
    """The mark stands beside the month, where it is read before the amount. Whole months need no such column."""
    if PART_MONTH not in section.columns:
        return section
    columns = [column for column in section.columns if column != PART_MONTH]
    if not any(row[PART_MONTH.key] for row in section.rows):
        return replace(section, columns=columns)
    columns.insert([column.key for column in columns].index("month") + 1, PART_MONTH)
    rows = [{**row, PART_MONTH.key: _days_of_month(row[PART_MONTH.key])} for row in section.rows]
    return replace(section, columns=columns, rows=rows)


def _days_of_month(part: str | None) -> str | None:
    days = re.sub(r"\d{4}-\d\d-0?", "", part or "")
    return part and (f"days {days}" if " to " in days else f"day {days} only")


def _differences(row: Row) -> dict[str, Decimal]:
    """What leads from billed to underlying cost. Without `unexplained_usd`, nothing shows that it was prepaid."""
    billed, amortized, underlying, unexplained = (row.get(key) or ZERO for key in PARTS)
    spread = "prepaid" if "unexplained_usd" in row else "amortized"
    parts = {"credits": underlying - amortized, spread: amortized - billed - unexplained, "unexplained": unexplained}
    return {cause: amount for cause, amount in parts.items() if abs(amount) >= HALF_A_CENT}


def _amounts(total: Row) -> list[str]:
    found = _differences(total)
    named = name_difference(-found.get("prepaid", ZERO), ZERO, found.get("credits", ZERO))
    if spread := found.get("amortized"):
        named.append(f"{dollars(abs(spread))} {'more' if spread > 0 else 'less'} once amortized")
    return named


def _is_far(total: Row) -> bool:
    return bool(abs(total.get("unexplained_usd", ZERO)) >= max(_FAR_USD, _FAR_SHARE * abs(total[_COST])))


def _unexplained_note(vendor: str, total: Row) -> str:
    gap = total["unexplained_usd"]
    return Difference(
        f"Billed cost{f' from {vendor}' if vendor else ''} is far from the provider's own amortized cost "
        f"(EffectiveCost), which is {dollars(abs(gap))} {'higher' if gap > 0 else 'lower'} with no commitment to "
        "explain it. Amortized and underlying cost use the provider's figure."
    )


def _side_by_side(cost: Column, estimate: Column | None, rows: Sequence[Row]) -> list[Column]:
    underlying, billed = _named(cost, Counting.UNDERLYING), _named(cost, Counting.BILLED)
    if not estimate:
        return [underlying, billed, DIFFERENCE]
    own = _counted(estimate, Counting.UNDERLYING)
    if all(dollars(row[own.key]) == dollars(row[_ESTIMATE]) for row in rows):
        # One column is true of both.
        return [underlying, billed, own, DIFFERENCE]
    return [underlying, own, billed, estimate, DIFFERENCE]


def _counted(column: Column, measure: Counting) -> Column:
    return replace(column, key=key_in(measure, column.key), measure=measure, billed_key=column.key)


def _named(cost: Column, measure: Counting) -> Column:
    return replace(_counted(cost, measure), label=measure.capitalize())
