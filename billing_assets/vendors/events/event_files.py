"""Counting events files in DuckDB, and looking at single events where two files overlap."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa

from billing_assets.connector.files.columns import Column
from billing_assets.connector.files.listing import DataFile
from billing_assets.connector.files.queries import path_literal
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.files.values import tidied_id
from billing_assets.vendors.events.counts import DAY_SUMS, FORMAT_1_LINE_ID, KEYS, LINE_ID, EventColumns, Summary
from billing_assets.vendors.events.pieces import WHOLE_DAY, Ends, Fingerprint, Mark, Piece
from billing_assets.warehouse.dialect import DUCKDB, day_literal
from billing_assets.warehouse.interface import Row

_WHAT = "an events file as [events.columns] describes it"
_KEYS_PER_TIME = 2**26
# A mark as one number, which is quick to order. Ties in time always break alike.
_MARK = f"({{}} % {len(WHOLE_DAY)}) * {_KEYS_PER_TIME} + line_id % {_KEYS_PER_TIME}"
_MARKS = pa.schema([("usage_date", pa.date32()), ("mark", pa.int64())])
_DAYS = f"""
    select *, hash(opening) as opening_hash, hash(closing) as closing_hash from (
        select
            scope, usage_date, {DAY_SUMS},
            min({_MARK.format("first_at")}, 3) as opening, max({_MARK.format("last_at")}, 3) as closing
        from {{}} group by all
    )
"""


class EventFiles:
    """The files that are there now. One is read only when something is asked about it."""

    def __init__(self, reader: FileReader, files: Iterable[DataFile], columns: EventColumns, scratch: Path) -> None:
        self._reader, self._files, self._folder = reader, {file.name: file for file in files}, scratch / "counted"
        self._keys = {key: Column("string", getattr(columns, key), required=key == "event_type") for key in KEYS}
        self._moment = Column("timestamp", columns.event_timestamp, required=True)
        self._events: dict[str, str] = {}
        self._recounted: list[tuple[Piece, str]] = []
        self._wanted = ""
        self._found: dict[str, dict[date, set[Mark]]] = {}
        self._times: dict[str, dict[date, set[int]]] = {}
        self.counted: set[str] = set()
        self.fingerprints: dict[str, Fingerprint] = {}
        self.days: list[Row] = []
        """The sums of each day that has been counted."""

    def count(self, files: Sequence[DataFile], *, with_format_1: bool = False) -> list[Piece]:
        if not files:
            return []
        self._folder.mkdir(exist_ok=True)
        paths = []
        for file in files:
            counts = self._reader.count(file, self._keys, self._moment, _WHAT, _counted(file.name))
            paths.append(path_literal(counts.rename(self._folder / counts.name)))
            self.fingerprints[file.name] = Fingerprint.of(file, [self._moment, *self._keys.values()])
            file.release()
        counted = f"read_parquet([{', '.join(paths)}], hive_partitioning = false)"
        days = self._reader.query(_DAYS.format(counted))
        self.days += days
        self.counted.update(file.name for file in files)
        former = _DAYS.format(f"(select * replace ({FORMAT_1_LINE_ID} as line_id) from {counted})")
        summaries = {
            (p.day, p.scope): p.summary for p in map(_piece, self._reader.query(former) if with_format_1 else ())
        }
        return [replace(piece, in_format_1=summaries.get((piece.day, piece.scope))) for piece in map(_piece, days)]

    def recount(self, piece: Piece, times: range) -> Piece:
        """The piece with only its events at these times, which are then stored under its scope."""
        counts = self._reader.keep(f"""
            select {_counted(piece.scope)} from (
                select
                    usage_date, {", ".join(KEYS)},
                    count(*) as row_count, min(moment) as first_at, max(moment) as last_at
                from {self._between(piece, times)} group by all
            )
        """)
        self._recounted.append((piece, counts))
        days = self._reader.query(_DAYS.format(counts))
        return replace(_piece(days[0]), file=piece.file) if days else piece.emptied()

    def rows(self) -> str:
        """A query for everything that was counted, in the raw table's columns."""
        counted = f"select * from read_parquet({path_literal(self._folder)} || '/*.parquet', hive_partitioning = false)"
        if self._recounted:
            replaced = ", ".join(f"({day_literal(p.day)}, {DUCKDB.text(p.scope)})" for p, _ in self._recounted)
            rest = f"{counted} anti join (values {replaced}) as replaced(usage_date, scope) using (usage_date, scope)"
            counted = self._reader.union([rest, *(f"select * from {counts}" for _, counts in self._recounted)])
        tidied = ", ".join(f"{tidied_id(key)} as {key}" for key in KEYS)
        return f"select usage_date, scope, line_id, {tidied}, events from ({counted})"

    def watch_for(self, pieces: Iterable[Piece]) -> None:
        """Name every piece whose marks `marks_in` may be asked about, so that a file is searched only once."""
        marks = [
            {"usage_date": piece.day, "mark": mark.time * _KEYS_PER_TIME + mark.key}
            for piece in pieces
            for mark in piece.marks
        ]
        self._wanted = self._reader.keep_batches(iter([pa.RecordBatch.from_pylist(marks, _MARKS)]), _MARKS)

    def marks_in(self, piece: Piece) -> set[Mark]:
        if piece.file not in self._found:
            marked = f"select usage_date, {_MARK.format('epoch_us(moment)')} as mark from {self._rows_of(piece.file)}"
            sql = f"select distinct * from ({marked}) semi join {self._wanted} using (usage_date, mark)"
            found = self._found[piece.file] = defaultdict(set)
            for row in self._reader.query(sql, self._files[piece.file]):
                found[row["usage_date"]].add(_mark(row["mark"]))
        return self._found[piece.file][piece.day]

    def times_in(self, piece: Piece) -> set[int]:
        """As `marks_in`, but by time alone."""
        if piece.file not in self._times:
            timed = (
                f"select usage_date, epoch_us(moment) % {len(WHOLE_DAY)} as at_time from {self._rows_of(piece.file)}"
            )
            wanted = f"select usage_date, mark // {_KEYS_PER_TIME} as at_time from {self._wanted}"
            sql = f"select distinct * from ({timed}) semi join ({wanted}) using (usage_date, at_time)"
            found = self._times[piece.file] = defaultdict(set)
            for row in self._reader.query(sql, self._files[piece.file]):
                found[row["usage_date"]].add(row["at_time"])
        return self._times[piece.file][piece.day]

    def events_at(self, piece: Piece, times: range) -> int:
        return int(self._reader.query(f"select count(*) as events from {self._between(piece, times)}")[0]["events"])

    def _between(self, piece: Piece, times: range) -> str:
        within = f"epoch_us(moment) % {len(WHOLE_DAY)} between {times.start} and {times.stop - 1}"
        return f"{self._rows_of(piece.file)} where usage_date = {day_literal(piece.day)} and {within}"

    def _rows_of(self, name: str) -> str:
        if name not in self._events:
            rows = self._reader.read(self._files[name], {**self._keys, "moment": self._moment}, _WHAT)
            self._events[name] = f"(select *, cast(moment as date) as usage_date, {LINE_ID} as line_id from ({rows}))"
        return self._events[name]


def _counted(scope: str) -> str:
    return f"""
        usage_date, {DUCKDB.text(scope)} as scope, {", ".join(KEYS)}, {LINE_ID} as line_id,
        row_count as events, epoch_us(first_at) as first_at, epoch_us(last_at) as last_at
    """


def _mark(number: int) -> Mark:
    return Mark(*divmod(number, _KEYS_PER_TIME))


def _piece(day: Row) -> Piece:
    ends, digest = Ends(tuple(map(_mark, day["opening"])), tuple(map(_mark, day["closing"]))), f"{day['digest']:x}"
    # Where every event has the same time, as with bare dates, only the whole day can show a repeat.
    whole = digest if ends.opening[0].time == ends.closing[0].time else ""
    summary = Summary(day["events"], digest, f"{day['opening_hash']:x}{whole}", f"{day['closing_hash']:x}{whole}")
    return Piece(day["usage_date"], day["scope"], day["scope"], summary, day["row_count"], ends, is_fresh=True)
