"""Events from files. Each file's day is a slice of its own, so only new and changed files are read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from billing_assets.files.columns import Column
from billing_assets.files.listing import DataFile, find_files, no_files
from billing_assets.files.memory import FileMemory
from billing_assets.files.reader import FileReader
from billing_assets.files.scans import path_literal
from billing_assets.vendors.delivery import Batch, Delivery, Slice
from billing_assets.vendors.events.counts import DAY_SUMS, EVENT_COUNTS, KEYS, LINE_ID, Summary
from billing_assets.vendors.events.overlap import settle_day
from billing_assets.vendors.source import FetchContext
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.interface import Row, Select
from billing_assets.window import Window, runs_of

if TYPE_CHECKING:
    from billing_assets.vendors.events import Events

# Days between a file's events had none. A longer gap more likely leads to one stray timestamp.
_LONGEST_QUIET_DAYS = 31
# The time of day in the high bits and the row's identity in the low ones, so that ties always break alike.
_MARK = "(({} % 86400000000) << 26) + line_id % (1 << 26)"
_ENDS = (
    f"hash(min({_MARK.format('first_at')}, 3)) as opening, hash(max({_MARK.format('last_at')}, 3)) as closing, "
    "min(first_at) = max(last_at) as is_one_moment"
)


def fetch(source: "Events", window: Window, context: FetchContext) -> Delivery:
    stored = context.stored[EVENT_COUNTS.name]
    files = _files(source, context, must_exist=not stored)
    reading = source.model_dump(include={"columns", "date_order", "decimal_mark"})
    memory = FileMemory(context.memo, files, window, reading)
    days, rows = _count(source, memory.unread(), context) if memory.unread() else ([], "")
    counted = {(day["scope"], day["usage_date"]): day for day in days}
    read: list[Slice] = []
    for file in memory.unread():
        runs = runs_of((day for name, day in counted if name == file.name), _LONGEST_QUIET_DAYS)
        memory.record(file, [day for run in runs for day in run])
        read += [_slice(file.name, day, counted.get((file.name, day))) for run in runs for day in run & window]

    # A day is over once any file has been written after it.
    written = min(context.now, max(file.modified for file in files)).date() if files else date.min
    held = {name: seen.days for name, seen in memory.now.items()}
    slices = [replace(s, is_final=s.is_final or s.usage_date < written) for s in _settle(read, stored, held)]
    batch = Batch(EVENT_COUNTS, slices, Select(rows, DUCKDB) if rows else [])
    return Delivery([batch], memory.memo(), source.columns.never_filled(days))


def probe(source: "Events", context: FetchContext) -> str:
    files = _files(source, context, must_exist=True)
    newest = max(files, key=lambda file: file.modified)
    days, _ = _count(source, [newest], context)
    found = f"{len(files)} files; the newest, {newest.name}, holds {sum(day['events'] for day in days):,} events"
    return "; ".join([found, *source.columns.never_filled(days)])


def _files(source: "Events", context: FetchContext, *, must_exist: bool) -> list[DataFile]:
    files = find_files(context.settings, str(source.path))
    if must_exist and not files:
        raise no_files(context.settings, str(source.path))
    return files


def _count(source: "Events", files: Sequence[DataFile], context: FetchContext) -> tuple[list[Row], str]:
    """The sums of each file's days, and a query for the counted rows."""
    keys = {key: Column("string", getattr(source.columns, key), required=key == "event_type") for key in KEYS}
    moment = Column("timestamp", source.columns.event_timestamp, required=True)
    folder = context.scratch / "counted"
    folder.mkdir(exist_ok=True)
    with FileReader(context, source) as reader:
        for number, file in enumerate(files):
            select = f"""
                usage_date, {DUCKDB.text(file.name)} as scope, {", ".join(KEYS)}, {LINE_ID} as line_id,
                row_count as events, epoch_us(first_at) as first_at, epoch_us(last_at) as last_at
            """
            counts = reader.count(file, keys, moment, "an events file as [events.columns] describes it", select)
            counts.rename(folder / f"{number}.parquet")
        counted = f"read_parquet({path_literal(folder)} || '/*.parquet', hive_partitioning = false)"
        days = reader.query(f"select scope, usage_date, {DAY_SUMS}, {_ENDS} from {counted} group by all")
    tidied = ", ".join(f"{_tidied(key)} as {key}" for key in KEYS)
    return days, f"select usage_date, scope, line_id, {tidied}, events from {counted}"


def _tidied(key: str) -> str:
    """Data frames write the id 12 as 12.0 once its column has a gap. Staging's rows are summed again later."""
    return rf"""case
        when starts_with({key}, ' ') or ends_with({key}, ' ') or ends_with({key}, '.0')
        then nullif(regexp_replace(trim({key}), '^(\d+)\.0$', '\1'), '') else {key}
    end"""


def _slice(name: str, day: date, found: Row | None) -> Slice:
    if found is None:
        return Summary().slice(day, name)
    digest = f"{found['digest']:x}"
    # Where every event has the same time, as with bare dates, only the whole day can show a repeat.
    ends = (f"{found[end]:x}{digest if found['is_one_moment'] else ''}" for end in ("opening", "closing"))
    return Summary(found["events"], digest, *ends).slice(day, name, found["row_count"])


def _settle(read: Iterable[Slice], stored: Iterable[Slice], held: Mapping[str, frozenset[date]]) -> list[Slice]:
    by_day: dict[date, tuple[list[Slice], list[Slice]]] = defaultdict(lambda: ([], []))
    for side, parts in enumerate((read, stored)):
        for part in parts:
            by_day[part.usage_date][side].append(part)
    slices = []
    for day, (new, old) in sorted(by_day.items()):
        holders = {part.scope for part in (*new, *old) if day in held.get(part.scope, ())}
        starting = {part.scope for part in new if day == min(held[part.scope]) < max(held[part.scope])}
        slices += settle_day(new, old, holders, starting)
    return slices
