"""Which days are stale for the user's models and assets, which follow our tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

from billing_assets.config.extensions import dbt_files, python_files
from billing_assets.config.settings import Settings
from billing_assets.core.days import Window
from billing_assets.core.errors import ExtensionError
from billing_assets.core.tracks import Track
from billing_assets.pipeline.planner.dbt_files import digest
from billing_assets.pipeline.planner.plan import Plan
from billing_assets.project import Project
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.marks import mark


def files_fingerprint(files: Mapping[str, bytes]) -> str:
    return digest(*(f"{name} {content.hex()}" for name, content in sorted(files.items())))


def extensions_version(settings: Settings) -> str:
    """Changes with any edit to the user's dbt folder or Python files."""
    return digest(_version(dbt_files, settings), _version(python_files, settings))


def _version(read: Callable[[Settings], Mapping[str, bytes]], settings: Settings) -> str:
    try:
        return files_fingerprint(read(settings))
    except ExtensionError as error:
        return str(error)  # whoever builds from the files will report it


@dataclass(frozen=True)
class Follower:
    """A track in `ops.built_days`. A day is stale when the code, or our build of that day, has changed since."""

    plan: Plan
    track: str
    code: str

    @property
    def stale_days(self) -> list[date]:
        marks = self.plan.recorded[self.track]
        return [day for day, wanted in self._wanted().items() if marks.get(day, {}).get("all_inputs") != wanted]

    def record(self, project: Project, warehouse: Warehouse, window: Window, *, is_done: bool) -> None:
        marks = [
            mark(self.track, day, None, wanted if is_done else None)
            for day, wanted in self._wanted().items()
            if day in window
        ]
        self.plan.record(warehouse, marks, project.clock(), after=int(is_done))

    def _wanted(self) -> dict[date, str]:
        """Nothing while a build of ours is half done, since our tables may then disagree with each other."""
        built = [self.plan.recorded[track] for track in Track.COSTS.covers]
        days = [day for day in self.plan.history if day in built[0]]
        if self.plan.recorded.untested_days(self.plan.history):
            return {}
        return {day: digest(self.code, *(str(marks.get(day, {}).get("all_inputs")) for marks in built)) for day in days}


def models_follower(plan: Plan, settings: Settings) -> Follower:
    return Follower(plan, "custom models", _version(dbt_files, settings))


def asset_follower(plan: Plan, settings: Settings, step: str) -> Follower:
    """For an op, which may read the user's models as well as ours."""
    return Follower(plan, f"op {step}", extensions_version(settings))
