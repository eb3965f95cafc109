"""What changed between two periods, by SKU and target, split into volume and price."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal

from billing_assets.analysis.comparable import LeftOut, days_without_fees
from billing_assets.money import ZERO, stored
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row
from billing_assets.window import Window, runs_of

DRIVER_KEYS = ("source", "vendor", "service", "sku", "project", "env", "app", "charge_category", "usage_unit")
AMOUNTS = ("before_usd", "after_usd", "change_usd", "volume_usd", "price_usd", "other_usd")
# A bill can hold millions of resources. Those that changed less are summed without their names.
_NAMED_RESOURCES = 500


def read_items(
    reader: Reader, baseline: Window, window: Window, left_out: Sequence[LeftOut], filters: Mapping[str, str]
) -> list[Row]:
    """Both periods' sums for each driver and resource."""
    before, after = days_without_fees(reader, baseline, window)
    sums = _sums(reader, "before", baseline, left_out, before) | _sums(reader, "after", window, left_out, after)
    keys = ", ".join(DRIVER_KEYS)
    conditions = [
        within("usage_date", Window(min(baseline.start, window.start), max(baseline.end, window.end))),
        f"({within('usage_date', baseline)} or {within('usage_date', window)})",
        *(f"lower({name}) = lower(@{name})" for name in filters),
    ]
    return reader.query(
        f"""
        with resources as (
            select {keys}, resource_id, {", ".join(f"{sql} as {name}" for name, sql in sums.items())}
            from {reader.table("billing_marts.daily_cost_detail")}
            where {" and ".join(conditions)}
            group by {keys}, resource_id
        ),
        ranked as (
            select {keys}, {", ".join(sums)}, case
                when row_number() over (order by abs(after_usd - before_usd) desc, resource_id) <= {_NAMED_RESOURCES}
                then resource_id
            end as resource_id
            from resources
        )
        select {keys}, resource_id, {", ".join(f"sum({name}) as {name}" for name in sums)}
        from ranked
        group by {keys}, resource_id
        """,
        **filters,
    )


def _sums(
    reader: Reader, side: str, period: Window, left_out: Sequence[LeftOut], without_fees: Sequence[date]
) -> dict[str, str]:
    text = reader.dialect.text
    gaps = [
        f"(source = {text(feed.source)} and vendor = {text(feed.vendor)} and {within('usage_date', days)})"
        for feed in left_out
        for days in runs_of(getattr(feed, side))
    ]
    # By vendor, since fixed fees may stand in for the earlier periods, and would otherwise seem to vanish.
    gaps += [
        f"(vendor = 'cloudflare' and charge_category = 'fee' and {within('usage_date', days)})"
        for days in runs_of(without_fees)
    ]
    seen, dropped = within("usage_date", period), " or ".join(gaps) or "false"
    compared = f"{seen} and not ({dropped})"
    sums = {
        "usd": (compared, "cost_usd"),
        "gross": (compared, "gross_cost_usd"),
        "quantity": (compared, "coalesce(usage_amount, 0)"),
        "unmeasured": (f"{compared} and usage_amount is null", "absolute_gross_usd"),
        "estimated": (compared, "abs(estimated_cost_usd)"),
        "left_out": (dropped, "cost_usd"),
        "seen": (seen, "absolute_gross_usd + abs(cost_usd)"),
    }
    return {f"{side}_{name}": f"sum(case when {when} then {value} else 0 end)" for name, (when, value) in sums.items()}


def rank_drivers(items: Iterable[Row]) -> list[Row]:
    """Largest change first, each naming the resource that changed most."""
    groups: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
    for item in items:
        groups[tuple(item[key] for key in DRIVER_KEYS)].append(item)
    drivers = []
    for resources in groups.values():
        largest = max(
            resources, key=lambda item: (abs(item["after_usd"] - item["before_usd"]), str(item["resource_id"]))
        )
        sums = {name: sum(item[name] for item in resources) for name in largest if name.startswith(("before", "after"))}
        drivers.append(describe(largest | sums))
    return largest_first(drivers)


def largest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-abs(row["change_usd"]), [str(row[key]) for key in DRIVER_KEYS]))


def describe(item: Row) -> Row:
    change = item["after_usd"] - item["before_usd"]
    volume, price = _volume_and_price(item)
    return item | {
        "kind": "new" if not item["before_seen"] else "vanished" if not item["after_seen"] else "changed",
        "change_usd": change,
        "volume_usd": volume,
        "price_usd": price,
        "other_usd": change - volume - price,
        "is_estimated": bool(item["before_estimated"] or item["after_estimated"]),
    }


def _volume_and_price(item: Row) -> tuple[Decimal, Decimal]:
    """Of the change before credits, volume is the change in quantity at the old price, and price is the rest."""
    if item["before_unmeasured"] or item["after_unmeasured"]:
        return ZERO, ZERO
    change = item["after_gross"] - item["before_gross"]
    before, after = item["before_quantity"], item["after_quantity"]
    if before > 0 and after >= 0:
        volume = stored(item["before_gross"] * (after - before) / before)
        return volume, change - volume
    is_first_use = not before and not item["before_gross"] and after > 0
    return change if is_first_use else ZERO, ZERO


def add_up(rows: Sequence[Row]) -> Row:
    sums: Row = {name: sum((row[name] for row in rows), ZERO) for name in AMOUNTS}
    return sums | {"is_estimated": any(row["is_estimated"] for row in rows)}
