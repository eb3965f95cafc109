"""The way from one period's whole total to the other's, in steps that add up exactly."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from billing_assets.analysis.change.comparable import Exclusion
from billing_assets.core.money import HALF_A_CENT, ZERO
from billing_assets.reports.comparison import Comparison, period_name
from billing_assets.reports.report import Column, Section
from billing_assets.warehouse.interface import Row

MOST_SERVICES = 6

COLUMNS = (
    Column("step", "Step"),
    Column(
        "kind",
        "Kind",
        in_table=False,
        description="The totals are before and after. A service and the rest are like for like. The others are no "
        "change of cost: calendar, tax, unfinished, fees and missing.",
    ),
    Column("vendor", "Vendor", nullable=True),
    Column("service", "Service", in_table=False, nullable=True),
    Column("change_usd", "Change", "change", nullable=True, description="Null for the two totals."),
    Column("total_usd", "Total", "money", description="Where the step ends."),
)
_ASIDE = {
    "calendar": "Length of the months",
    "tax": "Tax not yet invoiced",
    "unfinished": "Days not finished in both",
    "fees": "Plan fees not compared",
    "missing": "Missing data",
}


def section(comparison: Comparison) -> Section:
    """Empty when either total is unknown."""
    return Section("steps", "From one total to the other", COLUMNS, list(_steps(comparison)), in_table=False)


def _steps(comparison: Comparison) -> Iterator[Row]:
    whole = comparison.figures()
    if whole["change_usd"] is None:
        return
    services: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    for row in comparison.drivers:
        services[row["vendor"], row["service"]] += row["change_usd"]
    largest = sorted(services, key=lambda key: (-abs(services[key]), key))[:MOST_SERVICES]
    named = _visible([_step(service, "service", services[vendor, service], vendor) for vendor, service in largest])
    aside = _visible([_step(_ASIDE[kind], kind, amount) for kind, amount in _set_aside(comparison).items()])
    rest = whole["change_usd"] - sum((step["change_usd"] for step in (*named, *aside)), ZERO)
    steps = [*named, _step("Other services", "rest", rest), *aside]
    if abs(rest) < HALF_A_CENT and (named or aside or not rest):
        # A fraction of a cent is no step of its own.
        del steps[len(named)]
        for step in steps[-1:]:
            step["change_usd"] += rest

    total = whole["before_usd"]
    yield _step(period_name(comparison.baseline), "before") | {"total_usd": total}
    for step in steps:
        total += step["change_usd"]
        yield step | {"total_usd": total}
    yield _step(period_name(comparison.window), "after") | {"total_usd": whole["after_usd"]}


def _set_aside(comparison: Comparison) -> dict[str, Decimal]:
    """What like for like leaves out of the whole change, by why."""
    column, amounts = comparison.measure.column, dict.fromkeys(_ASIDE, ZERO)

    def whole_change(row: Row) -> Decimal:
        return Decimal(row[f"after_whole_{column}"] - row[f"before_whole_{column}"])

    amounts["tax"] = sum(map(whole_change, comparison.awaited_tax), ZERO)
    for row in comparison.drivers:
        left = whole_change(row) - row["change_usd"]
        if abs(left) < HALF_A_CENT:
            continue
        seen = sum(row.get(f"before_excluded_{extent}", ZERO) for extent in ("feed", "charges"))
        restated = row["before_usd"] + seen - row[f"before_whole_{column}"]
        amounts["calendar"] += restated
        amounts[_why_left_out([each for each in comparison.excluded if each.covers(row)])] += left - restated
    return amounts


def _why_left_out(excluded: Sequence[Exclusion]) -> str:
    if any(set(each.reasons) - {"unfinished", "pending"} for each in excluded if each.extent == "feed"):
        return "missing"
    return "fees" if any(each.extent == "charges" for each in excluded) else "unfinished"


def _step(name: str, kind: str, change: Decimal | None = None, vendor: str | None = None) -> Row:
    return {"step": name, "kind": kind, "vendor": vendor, "service": name if vendor else None, "change_usd": change}


def _visible(steps: list[Row]) -> list[Row]:
    return [step for step in steps if abs(step["change_usd"]) >= HALF_A_CENT]
