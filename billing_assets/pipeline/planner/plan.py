"""Which days are stale: comparing what is loaded with what was built, and what was built with what was checked.

A day's own inputs are its loads and the prepayments that buy it, which of them are duplicates, the settings that shape
it and the code. Its marts also read earlier days, so it is stale when any day within its reach has other inputs than
it was built upon.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime
from typing import Any

from billing_assets.analysis.completeness.days import FIRST_LOAD_KEYS
from billing_assets.analysis.duplicates.record import read_duplicates
from billing_assets.connector.delivery import to_json
from billing_assets.core.days import DAY, Window, runs_of
from billing_assets.core.tracks import Track
from billing_assets.pipeline.planner.dbt_files import code_fingerprint, digest
from billing_assets.pipeline.planner.inputs import build_inputs
from billing_assets.pipeline.planner.prepayments import LEDGER_COLUMNS, prepaid_loads
from billing_assets.pipeline.planner.staged import Staging, read_stagings, staging_inputs
from billing_assets.pipeline.source_type import refuse_changed_type
from billing_assets.project import Project
from billing_assets.warehouse.interface import Reader, Row, Warehouse
from billing_assets.warehouse.marks import Marks, mark, read_marks
from billing_assets.warehouse.tables.loads import LOAD_LEDGER

# Rebuilding a few fresh days is cheaper than starting dbt again.
_BRIDGE_DAYS = 14


@dataclass(frozen=True)
class Step:
    window: Window
    track: Track = Track.COSTS


@dataclass(frozen=True)
class Plan:
    """A snapshot, to be taken before the work that it records."""

    history: Window
    inputs: Mapping[str, Any]
    own_inputs: Mapping[Track, Mapping[date, str]]
    """Only for days that have loads."""
    shapes: Mapping[Track, str]
    recorded: Marks
    stagings: Sequence[Staging] = ()

    @property
    def may_have_duplicates(self) -> bool:
        return bool(self.inputs["duplicates"]["are_possible"])

    def builds(self, track: Track = Track.COSTS) -> list[Step]:
        stale = self.stale_days(Track.COSTS) if Track.COSTS in track.covers else []
        if not stale and not self.recorded[Track.COSTS]:
            stale = [self.history.last]  # so that every table exists, even with nothing loaded
        full = runs_of(stale, _BRIDGE_DAYS)
        rest = [day for day in self.stale_days(Track.QUERIES) if not any(day in window for window in full)]
        return [*map(Step, full), *(Step(window, Track.QUERIES) for window in runs_of(rest, _BRIDGE_DAYS))]

    def check(self, track: Track = Track.COSTS) -> Step:
        """The days built since they were last checked, or else the most recent."""
        days = [day for each in track.covers for day in self.recorded.unchecked_days(each, self.history)]
        recent = Window.ending(self.history.last, track.routine_check_days) & self.history
        return Step(Window.spanning(days) if days else recent, track)

    def started(self, step: Step, *, with_stale_days: bool = False) -> list[Row]:
        """Marks the days as unbuilt, so that a build that dies half way is never taken for the old one.

        `with_stale_days` is for work that can change the tables on other days than it tests.
        """
        is_first = step.window.start == self.history.start
        return [
            mark(track, day)
            for track in step.track.covers
            for day in sorted(
                {
                    *step.window,
                    *(self._left_behind(track) if is_first else ()),
                    *(self.stale_days(track) if with_stale_days else ()),
                }
            )
        ]

    def finished(self, step: Step) -> list[Row]:
        marks = []
        for track in step.track.covers:
            own = self.own_inputs[track]
            built_upon = {day: row["own_inputs"] for day, row in self.recorded[track].items()}
            built_upon |= {day: own.get(day, "") for day in step.window}
            all_inputs = self._all_inputs(track, built_upon)
            marks += [mark(track, day, own.get(day, ""), all_inputs(day)) for day in step.window]
        return marks

    def record(self, warehouse: Warehouse, marks: Iterable[Row], now: datetime, *, after: int = 0) -> None:
        self.recorded.record(warehouse, marks, now, after=after)

    def _all_inputs(self, track: Track, own: Mapping[date, str | None]) -> Callable[[date], str]:
        """Gives a day's fingerprint: the own inputs of every day within its reach."""
        days = [day for day in self.history if own.get(day)]
        parts = [f"{day}{own[day]}" for day in days]
        reach = track.reach * DAY
        return lambda day: digest(self.shapes[track], *parts[bisect_left(days, day - reach) : bisect_right(days, day)])

    def stale_days(self, track: Track) -> list[date]:
        own, built = self.own_inputs[track], self.recorded[track]
        affected = {day for loaded in runs_of(own) for day in Window(loaded.start, loaded.end + track.reach * DAY)}
        all_inputs = self._all_inputs(track, own)
        affected |= {self.history.start} if self._left_behind(track) else set()
        return [
            day
            for day in sorted(affected | set(built))
            if day in self.history and built.get(day, {}).get("all_inputs") != all_inputs(day)
        ]

    def unbuilt_days(self, track: Track) -> list[date]:
        """The stale days whose own loads are not in the tables, as after a failed build."""
        built = self.recorded[track]
        return sorted(day for day, own in self.own_inputs[track].items() if built.get(day, {}).get("own_inputs") != own)

    def _left_behind(self, track: Track) -> list[date]:
        """Built days that start_date has moved past. Building the first day clears them from the tables."""
        return [day for day, row in self.recorded[track].items() if day < self.history.start and row["all_inputs"]]


def read_plan(reader: Reader, project: Project) -> Plan:
    ledger = reader.query(
        f"select usage_date, {FIRST_LOAD_KEYS}, max(sequence) as sequence, min(loaded_at) as loaded_at, "
        f"max(raw_table) as raw_table, {LEDGER_COLUMNS} from {reader.table(LOAD_LEDGER)} "
        "group by 1, 2, 3, 4, 5 order by 1, 2, 3, 4, 5"
    )
    for source in project.sources:
        refuse_changed_type(source, ledger)
    inputs = build_inputs(project, ledger)
    code, history = code_fingerprint(), project.history
    tracks = {source.name: source.track() for source in project.sources}
    shapes: dict[Track, str] = {}
    for track in Track:
        sources = [source for source in inputs["sources"] if tracks[source["name"]] == track]
        shaping = {**inputs, "sources": sources} if track is Track.COSTS else sources
        shapes[track] = digest(code, to_json([project.settings.start_date, shaping]))

    loads: dict[Track, dict[date, list[str]]] = {track: defaultdict(list) for track in Track}
    for row in ledger:
        if row["source"] in tracks and row["usage_date"] in history:
            # Table layouts are built with the costs.
            track = tracks[row["source"]] if row["proves_day"] else Track.COSTS
            loads[track][row["usage_date"]].append(f"{row['source']} {row['sequence']}")
    copies: dict[date, list[str]] = defaultdict(list)
    if inputs["duplicates"]["are_possible"]:
        for duplicate in sorted(read_duplicates(reader, project), key=repr):
            copies[duplicate.usage_date].append(repr(replace(duplicate, amount=None)))
    for day, found in copies.items():
        if day in history:  # a prepayment from before it counts on the days that it buys
            loads[Track.COSTS][day] += found
    prepayments = prepaid_loads(project.sources, ledger)
    for load in prepayments:
        bought_by = [repr(load), *copies[load.day]]
        for day in Window(load.day + DAY, load.until) & history:
            loads[Track.COSTS][day] += bought_by

    recorded = read_marks(reader)
    stagings = read_stagings(project, ledger, recorded)
    for staging in stagings:
        for day in staging.loads:
            loads[Track.COSTS][day].append(f"{staging.model} {staging.staged.get(day)}")

    own = {track: {day: digest(shapes[track], *found) for day, found in loads[track].items()} for track in Track}
    inputs |= {**staging_inputs(stagings), "prepayments": list(map(asdict, prepayments))}
    return Plan(history, inputs, own, shapes, recorded, stagings)


def forget_builds(warehouse: Warehouse, project: Project, tracks: Iterable[str] = Track) -> None:
    """Make every built day stale, as when a derived table has been dropped."""
    recorded = read_marks(warehouse)
    marks = [mark(track, day) for track in tracks for day, row in recorded[track].items() if row["all_inputs"]]
    recorded.record(warehouse, marks, project.clock())
