"""Advice on a query shape. Nothing here ever changes a table."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH
from billing_assets.analysis.query_costs.savings import Finding, Lever, Spend
from billing_assets.analysis.query_costs.scan_advice import ScanAdvice
from billing_assets.analysis.query_costs.scans import Parsed, parse
from billing_assets.analysis.query_costs.table_layouts import Layout
from billing_assets.core.money import ZERO
from billing_assets.core.sizes import show_bytes

PARTITION_LIMIT = 10_000

_NEAR_THE_LIMIT = 8_000
_LARGE_TABLE_BYTES = 10 * 2**30
_LEAST_SAVING_USD = Decimal("0.10")
_HOURLY = 24 * DAYS_A_MONTH
_REPEATED = 4 * DAYS_A_MONTH


def diagnose(shape: str, table_ids: Sequence[str], spend: Spend, layouts: Mapping[str, Layout]) -> list[Finding]:
    """Ways to make a query cheaper, in the order to try them. Their savings overlap, so they do not add up."""
    parsed = parse(shape)
    if parsed is None:
        return []
    scanned = [(scan, _layout_of(scan.table, table_ids, layouts)) for scan in parsed.scans]
    tables = {name: layouts.get(name, Layout(name)) for name in table_ids}
    tables |= {layout.table_id: layout for _, layout in scanned if layout}
    found = list(_about_runs(parsed, spend))
    for scan, layout in scanned:
        if layout:
            found += ScanAdvice(scan, layout, spend, _share(layout, tables), parsed.named_columns).findings()
    worthwhile = {(each.kind, each.table_id): each for each in found if each.saving_usd >= _LEAST_SAVING_USD}
    guards = [each for layout in tables.values() for each in _about_table(layout, spend)]
    return sorted([*worthwhile.values(), *guards], key=lambda each: (each.lever, each.is_about_table, -each.saving_usd))


def _layout_of(name: str, table_ids: Sequence[str], layouts: Mapping[str, Layout]) -> Layout | None:
    """The layout of a scanned table, or None for a view, whose SQL we cannot see."""
    matches = [each for each in table_ids or layouts if f".{each}".endswith(f".{name}")]
    if len(matches) == 1:
        return layouts.get(matches[0], Layout(matches[0]))
    return None if table_ids or matches else Layout(name)


def _share(layout: Layout, tables: Mapping[str, Layout]) -> Decimal:
    """A table's share of a query's bytes. BigQuery gives none, so it goes by the tables' sizes, or else is even."""
    sizes = [each.total_bytes or 0 for each in tables.values()]
    return Decimal(layout.total_bytes or 0) / sum(sizes) if all(sizes) else Decimal(1) / len(sizes)


def _about_runs(parsed: Parsed, spend: Spend) -> Iterator[Finding]:
    pace = (
        f"{spend.runs / DAYS_A_MONTH:,.0f} times a day on average, reading {show_bytes(spend.bytes_per_run)} each time"
    )
    if parsed.is_aggregate and spend.runs >= _REPEATED:
        yield Finding(
            "repeated_aggregate",
            Lever.PRE_AGGREGATE,
            None,
            f"It works out the same aggregate {pace}.",
            "Store it by day and by the columns that it filters on, from a scheduled query, and read that: "
            "CREATE OR REPLACE TABLE <summary> AS <the aggregate>;",
            spend.saving_if_stored(refreshes=DAYS_A_MONTH),
            "The summary is rebuilt once a day at the present bytes, and each run then bills the 10 MiB minimum.",
        )
    if spend.runs >= 2 * _HOURLY:
        yield Finding(
            "frequent_runs",
            Lever.FEWER_RUNS,
            None,
            f"It runs {pace}.",
            "Refresh it less often, or cache its result in the tool that sends it.",
            spend.saving_if_runs_fall(to_runs=_HOURLY),
            "Once an hour is fresh enough.",
        )


def _about_table(layout: Layout, spend: Spend) -> Iterator[Finding]:
    table, size, count = layout.table_id, layout.total_bytes or 0, layout.partition_count or 0
    if layout.partition_column and size >= _LARGE_TABLE_BYTES and not layout.requires_partition_filter:
        yield Finding(
            "partition_filter_not_required",
            Lever.FEWER_BYTES,
            table,
            f"{table} holds {show_bytes(size)} and lets any query read all of it.",
            "Once its queries filter on the partition column (the others will fail): "
            f"ALTER TABLE `{table}` SET OPTIONS (require_partition_filter = TRUE);",
            Spend(Decimal(1), size, spend.usd_per_byte).saving_if_bytes_fall(Decimal(1)),
            "It stops one accidental full scan a month.",
            is_about_table=True,
        )
    # An expiry can keep hourly or daily partitions under the limit.
    expiry = layout.partition_expiration_days
    if count >= _NEAR_THE_LIMIT and not (
        expiry and (expiry * 24 < PARTITION_LIMIT or count <= expiry < PARTITION_LIMIT)
    ):
        yield Finding(
            "near_partition_limit",
            Lever.FEWER_BYTES,
            table,
            f"{table} has {count:,} of the {PARTITION_LIMIT:,} partitions that a table may have; then writes fail.",
            "Partition it by a longer unit, or drop old data for good: "
            f"ALTER TABLE `{table}` SET OPTIONS (partition_expiration_days = <days to keep>);",
            ZERO,
            "It prevents failed writes, and changes no query's cost.",
            is_about_table=True,
        )
