"""Keeping `ops.duplicate_costs` in step with the ledger and the settings, and reading it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from datetime import date
from itertools import combinations

from billing_assets.analysis.duplicates.charges import can_overlap, may_overlap
from billing_assets.analysis.duplicates.compare import Comparison, compare
from billing_assets.analysis.duplicates.deliveries import StoredFeed, read_stored_feeds
from billing_assets.analysis.duplicates.pair import Pair
from billing_assets.analysis.duplicates.resolve import Duplicate, pairs_of, resolve
from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.core.errors import NothingBuiltError
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader, Warehouse
from billing_assets.warehouse.tables.duplicates import DUPLICATE_COSTS, SOURCE_COMPARISONS


def record_duplicates(project: Project, warehouse: Warehouse) -> list[Pair]:
    """Reads raw rows only for the days that changed since they were last compared. Safe to repeat."""
    by_vendor: dict[str, list[StoredFeed]] = defaultdict(list)
    for stored in read_stored_feeds(warehouse, project):
        by_vendor[stored.feed.vendor].append(stored)
    earlier = [Comparison(**row) for row in warehouse.read_whole(SOURCE_COMPARISONS)] if by_vendor else []
    pairs: list[Pair] = []
    duplicates: set[Duplicate] = set()
    for vendor, feeds in by_vendor.items():
        comparisons = [found for found in earlier if found.vendor == vendor]
        new = list(_compare_changes(warehouse, feeds, comparisons))
        warehouse.append(SOURCE_COMPARISONS, list(map(asdict, new)))
        found = pairs_of(feeds, comparisons + new)
        pairs += found.values()
        duplicates.update(resolve(feeds, found))
    recorded = {Duplicate(**row) for row in warehouse.read_whole(DUPLICATE_COSTS)}
    if changed := duplicates ^ recorded:
        days = Window.spanning(each.usage_date for each in changed)
        warehouse.replace(DUPLICATE_COSTS, "usage_date", days, [asdict(e) for e in duplicates if e.usage_date in days])
    return pairs


def _compare_changes(reader: Reader, feeds: Sequence[StoredFeed], known: Sequence[Comparison]) -> Iterator[Comparison]:
    compared = {(e.usage_date, frozenset({(e.source, e.sequence), (e.other_source, e.other_sequence)})) for e in known}

    def is_due(day: date, pair: Sequence[StoredFeed]) -> bool:
        versions = frozenset((feed.name, feed.days[day].sequence) for feed in pair)
        return any(feed.days[day].has_rows for feed in pair) and (day, versions) not in compared

    for one, two in combinations(feeds, 2):
        if can_overlap(one.feed.source, two.feed.source):
            yield from compare(reader, one, two, {day for day in one.days.keys() & two.days if is_due(day, (one, two))})


def may_have_duplicates(project: Project, reader: Reader, source: Source, vendors: Collection[str]) -> bool:
    """Whether to record them after loading a source of these vendors. It asks nothing that BigQuery bills."""
    others = {other.vendor for other in project.sources if can_overlap(source, other)}
    # Only the ledger knows the vendors of another source's files. The next build finds such a pair.
    return bool(others & {source.vendor, *vendors}) or bool(reader.read_whole(DUPLICATE_COSTS))


def read_duplicates(reader: Reader, project: Project) -> list[Duplicate]:
    if not may_overlap(project.sources):
        return []
    try:
        return [Duplicate(**row) for row in reader.read_whole(DUPLICATE_COSTS)]
    except NothingBuiltError:
        return []  # an earlier release wrote the warehouse, and no run has added the table yet


def read_copies(reader: Reader, project: Project) -> set[tuple[str, str, date]]:
    """Each source, vendor and day whose cost is booked to another source."""
    found = read_duplicates(reader, project)
    return {(each.source, each.vendor, each.usage_date) for each in found if each.action == "book_to_other"}
