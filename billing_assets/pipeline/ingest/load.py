"""Ingesting one source."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from billing_assets.analysis.duplicates.record import may_have_duplicates, record_duplicates
from billing_assets.connector.api.source import ApiSource
from billing_assets.connector.buckets.errors import ObjectReplacedError
from billing_assets.connector.private import UnloadedSource
from billing_assets.connector.registry import is_private
from billing_assets.connector.source import FetchContext, Source
from billing_assets.core.days import Window
from billing_assets.core.errors import ExtensionError, SourceError
from billing_assets.core.scratch import scratch_folder
from billing_assets.pipeline.extensions.staging import stage
from billing_assets.pipeline.ingest.commit import commit
from billing_assets.pipeline.ingest.figures import fetch_figures, store_figures
from billing_assets.pipeline.ingest.ledger import SourceState, read_state, was_loaded_since
from billing_assets.pipeline.ingest.reading import Reading
from billing_assets.pipeline.ingest.rewrites import refuse_rewrite
from billing_assets.pipeline.source_type import refuse_changed_type
from billing_assets.project import Project
from billing_assets.warehouse.interface import Row
from billing_assets.warehouse.tables.schema import Table

log = logging.getLogger(__name__)

_ATTEMPTS = 3


@dataclass(frozen=True)
class Loaded:
    changed_days: frozenset[date] = frozenset()
    notes: tuple[str, ...] = ()
    delivered: Mapping[Table, set[date]] = field(default_factory=dict)
    """The days read or changed that each raw table now has. A day that the vendor lacks is not among them."""
    current: Sequence[Row] = ()
    """The source's newest ledger rows, once it was loaded."""

    def __str__(self) -> str:
        days = self.changed_days
        return "; ".join([f"new data for {Window.spanning(days)}" if days else "nothing new", *self.notes])


def days_to_fetch(state: SourceState, available: Window, reread_from: date) -> Window:
    """An ordinary run: the restatement window, stretched back to the first day that is not final."""
    final = state.final_days()
    first_gap = next((day for day in available if day not in final), available.end)
    return Window(min(first_gap, reread_from), available.end) & available


def load_source(project: Project, source: Source, requested: Window | None = None) -> Loaded:
    """Fetch the requested days, or those of an ordinary run, and commit what changed."""
    try:
        loaded = _load(project, source, requested)
    except SourceError:
        with suppress(ExtensionError):  # a mended staging model should not have to wait for its vendor
            stage(project, source)
        raise
    stage(project, source)
    return loaded


def _load(project: Project, source: Source, requested: Window | None) -> Loaded:
    today = project.today
    lifetime = source.lifetime(project.settings.start_date, today)
    wanted = lifetime & (requested or project.history)
    available = wanted & Window(source.history_start(today), wanted.end)
    project.before_fetch(source)
    if is_private(source) and not isinstance(source, UnloadedSource):
        _create_tables(project, source)
    # The fetch happens outside the warehouse's lock, so that a slow vendor holds up nobody.
    for _ in range(_ATTEMPTS):
        with project.warehouse() as warehouse:
            state = read_state(warehouse, source.name)
        refuse_changed_type(source, state.loads.values())
        notes = _out_of_reach(source, state, Window(wanted.start, available.start) & wanted, today)
        reread_from = source.reread_from(today)
        if isinstance(source, ApiSource):
            reading = Reading.last(source, state, today)
            reading.refuse_other_account(source)
            reread_from = reading.reread_from(source, today)
        window = available if requested else days_to_fetch(state, available, reread_from)
        if not window:
            return Loaded(notes=notes, current=list(state.loads.values()))
        log.info("%s: reading %s", source.name, window)
        with fetch_context(project) as blank:
            tables = source.raw_tables
            stored = {each.name: state.slices(each.short_name, window) for each in tables}
            history = {each.name: state.slices(each.short_name, lifetime, with_prepayments=True) for each in tables}
            is_ordinary = requested is None
            context = replace(blank, is_ordinary=is_ordinary, memo=state.own_memo, stored=stored, history=history)
            try:
                with project.unlocked():
                    delivery = source.fetch(window, context)
            except ObjectReplacedError as error:
                log.info("%s: %s; fetching again", source.name, error)
                obstacle = str(error)
                continue
            with project.unlocked():
                figures = fetch_figures(source, window, context)
            with project.warehouse() as warehouse:
                if was_loaded_since(warehouse, source.name, state):
                    log.info("%s: another run loaded it meanwhile; fetching again", source.name)
                    obstacle = "other runs kept loading it at the same time"
                    continue
                if isinstance(source, ApiSource):
                    may_differ = reading.is_of_other_part(source)
                    refuse_rewrite(warehouse, project.settings, source, state, delivery, may_differ=may_differ)
                    delivery = (Reading.now(source, today) if is_ordinary else reading).noted_in(delivery, state)
                entries = commit(warehouse, project.settings, source, state, delivery, context.now)
                store_figures(warehouse, source, figures, context.now)
                if entries and may_have_duplicates(project, warehouse, source, {each["vendor"] for each in entries}):
                    record_duplicates(project, warehouse)
        changed = frozenset(entry["usage_date"] for entry in entries if entry["usage_date"] in lifetime)
        current = state.loads | {(row["raw_table"], row["usage_date"], row["scope"]): row for row in entries}
        delivered = _delivered(source, current.values(), changed.union(window))
        return Loaded(changed, (*notes, *delivery.notes), delivered, list(current.values()))
    raise SourceError(f"{obstacle}. Nothing was lost; run again.")


def _delivered(source: Source, current: Collection[Row], days: frozenset[date]) -> dict[Table, set[date]]:
    """In the first table, only a load that proves its day delivers it."""
    return {
        table: {
            load["usage_date"]
            for load in current
            if load["raw_table"] == table.short_name and load["usage_date"] in days
            if load["proves_day"] or table is not source.raw_tables[0]
        }
        for table in source.raw_tables
    }


def _create_tables(project: Project, source: Source) -> None:
    """Not along with ours, so that a column which the engine refuses fails only this source."""
    with project.warehouse() as warehouse:
        existing = warehouse.existing_tables()
        for table in source.raw_tables:
            if table.name not in existing:
                warehouse.create(table)


def _out_of_reach(source: Source, state: SourceState, too_old: Window, today: date) -> tuple[str, ...]:
    unknown = set(too_old) - {day for _, day, _ in state.loads}
    if not unknown:
        return ()
    return (f"its history starts on {source.history_start(today)}; {len(unknown)} earlier days stay unknown",)


@contextmanager
def fetch_context(project: Project) -> Iterator[FetchContext]:
    with scratch_folder() as scratch:
        yield FetchContext(
            settings=project.settings,
            now=project.clock(),
            environ=project.environ,
            transport=project.make_transport(),
            sleep=project.sleep,
            scratch=Path(scratch),
            warehouse=project.warehouse,
        )
