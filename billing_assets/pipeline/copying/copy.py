"""Copying what is stored, and verifying it. Until it is verified, the target is marked, and no run will use it."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from decimal import Decimal

from billing_assets.core.days import Window
from billing_assets.core.errors import SettingsError, WarehouseError
from billing_assets.pipeline.copying.contents import (
    derived_tables,
    foreign_tables,
    left_behind,
    replaced_tables,
    stored_tables,
)
from billing_assets.pipeline.copying.places import BackupFile, Installation, Place
from billing_assets.pipeline.copying.totals import Totals, difference, row_count, stated_dollars, table_totals
from billing_assets.pipeline.copying.transfer import transfer
from billing_assets.pipeline.source_type import refuse_changed_type
from billing_assets.warehouse.duckdb.store import FileInUseError
from billing_assets.warehouse.interface import Row, Warehouse
from billing_assets.warehouse.sample_data import SAMPLE, mark_sample, refuse_mixing
from billing_assets.warehouse.stored_format import UNFINISHED_COPY, check_format
from billing_assets.warehouse.tables.loads import LOAD_LEDGER
from billing_assets.warehouse.tables.runs import BUILT_DAYS, FORMAT_VERSION
from billing_assets.warehouse.tables.schema import Table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Counted:
    """One end of a copy."""

    tables: Mapping[Table, Totals]
    stated: Mapping[tuple[str, str], Decimal]
    """By source and month."""


@dataclass(frozen=True)
class Copied:
    source: Counted
    target: Counted
    days: Window
    sources: set[str]
    left_behind: Sequence[str]


def copy(source: Place, target: Place, *, replace: bool = False) -> Copied:
    _refuse_ends(source, target, replace=replace)
    with _both(source, target) as (reading, writing):
        loads = _loads(source, reading)
        is_sample = _holds_sample(source, reading)
        _refuse_to_mix(source, target, is_sample=is_sample)
        if isinstance(target, Installation):
            for each in target.project.sources:
                refuse_changed_type(each, loads)
            _refuse_to_overwrite(target, writing, replace=replace)
        tables = stored_tables(reading)
        # This reads every value, so a damaged source is found out while the target is still untouched.
        log.info("Adding up %s", source)
        wanted = _count(reading, tables)

        _clear(target, writing, tables)
        mark_sample(writing, writing.existing_tables(), is_sample=is_sample)
        for table in tables:
            writing.create(table)
            transfer(reading, writing, table, wanted.tables[table])
        log.info("Adding up %s", target)
        found = _count(writing, tables)
        _verify(wanted, found)
        if isinstance(target, Installation):
            # What was checked stays on record, so that the rebuilt days are no news to the checks.
            writing.delete(BUILT_DAYS, "not starts_with(track, 'checked ')")
        writing.drop(UNFINISHED_COPY.name)
        own = left_behind(reading, tables)
    if isinstance(target, Installation):
        with target.project.warehouse():
            pass  # opening it migrates an older format. A backup keeps its own, for the release that wrote it
    days = Window.spanning(load[end] for load in loads for end in ("first_day", "last_day"))
    return Copied(wanted, found, days, {load["source"] for load in loads}, own)


def _refuse_ends(source: Place, target: Place, *, replace: bool) -> None:
    if str(source) == str(target):
        raise SettingsError(f"Both ends are {source}. Name another file, or settings with another [warehouse].")
    if isinstance(source, Installation):  # now, since opening the target creates it
        _refuse_to_mix(source, target, is_sample=source.project.settings.demo)
    if not source.exists():
        raise SettingsError(f"There is nothing to copy: {source} does not exist.")
    if isinstance(target, BackupFile) and target.exists():
        _refuse_other_database(target)
        if not replace:
            raise SettingsError(f"{target} exists. Name a new file, or add --replace.")


def _holds_sample(source: Place, warehouse: Warehouse) -> bool:
    existing = warehouse.existing_tables()
    if isinstance(source, BackupFile):
        return SAMPLE.name in existing
    refuse_mixing(warehouse, existing, is_sample=source.project.settings.demo)
    return source.project.settings.demo


def _refuse_to_mix(source: Place, target: Place, *, is_sample: bool) -> None:
    if isinstance(target, Installation) and target.project.settings.demo != is_sample:
        sample = source if is_sample else target
        raise SettingsError(f"{sample} is the demo's, and real data cannot be mixed with the sample.")


def _refuse_other_database(target: BackupFile) -> None:
    """A backup takes the place of the whole file, and of every table in it."""
    try:
        with target.opened(read_only=True) as earlier:
            foreign = foreign_tables(earlier)
    except FileInUseError:
        raise
    except WarehouseError:
        return  # a damaged backup must not hold up the next
    if foreign:
        raise SettingsError(
            f"{target} is not a backup: it holds {foreign[0]}. Name a new file, or to fill a warehouse, its settings."
        )


@contextmanager
def _both(source: Place, target: Place) -> Iterator[tuple[Warehouse, Warehouse]]:
    """Locked in one order, so that two copies in opposite directions do not wait for each other."""
    with ExitStack() as held:
        ends = sorted((source, target), key=str)
        opened = {str(end): held.enter_context(end.opened(read_only=end is source)) for end in ends}
        yield opened[str(source)], opened[str(target)]


def _loads(source: Place, warehouse: Warehouse) -> list[Row]:
    """Refuses a source that is not whole. An empty one could otherwise replace the only backup."""
    existing = warehouse.existing_tables()
    if UNFINISHED_COPY.name in existing:
        raise WarehouseError(f"{source} holds a copy that did not finish, so it cannot be copied from.")
    if {FORMAT_VERSION.name, LOAD_LEDGER.name} <= existing and check_format(warehouse):
        loads = warehouse.query(
            "select source, raw_table, proves_day, min(usage_date) as first_day, max(usage_date) as last_day "
            f"from {warehouse.table(LOAD_LEDGER)} group by 1, 2, 3"
        )
        if loads:
            return loads
    raise SettingsError(f"There is nothing to copy: {source} holds no loads.")


def _refuse_to_overwrite(target: Installation, warehouse: Warehouse, *, replace: bool) -> None:
    existing = warehouse.existing_tables()
    if FORMAT_VERSION.name in existing:
        check_format(warehouse)
    if replace or UNFINISHED_COPY.name in existing:
        return
    for table in stored_tables(warehouse):
        if table.name != FORMAT_VERSION.name and row_count(table_totals(warehouse, table)):
            raise SettingsError(
                f"{target} already holds data, in {table.name}, and two histories cannot be mixed. "
                "To delete what it holds, add --replace. Nothing was changed."
            )


def _clear(target: Place, warehouse: Warehouse, incoming: Sequence[Table]) -> None:
    """Derived tables go too, since they may hold days that the copy lacks, which no build would visit."""
    if UNFINISHED_COPY.name not in warehouse.existing_tables():
        warehouse.create(UNFINISHED_COPY)
    derived = derived_tables(warehouse, target.project) if isinstance(target, Installation) else []
    for name in (*derived, *replaced_tables(warehouse, incoming)):
        warehouse.drop(name)


def _count(warehouse: Warehouse, tables: Sequence[Table]) -> Counted:
    return Counted({table: table_totals(warehouse, table) for table in tables}, stated_dollars(warehouse))


def _verify(wanted: Counted, found: Counted) -> None:
    faults = [
        f"in {table.name}, {fault}"
        for table, totals in wanted.tables.items()
        if (fault := difference(totals, found.tables[table]))
    ]
    if wanted.stated != found.stated:
        faults.append("the stated dollars differ")
    if faults:
        raise WarehouseError(f"The copy differs from its source, and will not be used: {'; '.join(faults)}.")
