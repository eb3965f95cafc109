"""The four jobs, and the runs of them that schedules, sensors and `billing run` ask for.

Ingesting and building are separate jobs because, within one run, a failed raw asset would skip the
whole build, and one vendor's outage would hold up the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import dagster as dg

from billing_assets.checks.runner import all_checks, checks_on
from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.orchestration import asset_checks, raw_assets
from billing_assets.orchestration.partitions import asset_key, range_tags
from billing_assets.orchestration.run_config import days_config
from billing_assets.orchestration.send_alerts import send_alerts
from billing_assets.pipeline.planner.plan import Step
from billing_assets.project import Project
from billing_assets.runs.stages import BUILD, CHECK, INGEST, SEND_ALERTS

if TYPE_CHECKING:
    from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition

    from billing_assets.orchestration.dbt_assets import BuiltAssets

TRACK_TAG = "billing/track"


@dataclass(frozen=True)
class Run:
    job: str
    ops: dict[str, dict[str, Any]]
    assets: Sequence[dg.AssetKey] | None = None
    checks: Sequence[dg.AssetCheckKey] | None = None
    partitions: Window | None = None
    track: Track | None = None

    @property
    def config(self) -> dict[str, Any]:
        return {"ops": {name: {"config": config} for name, config in self.ops.items()}}

    @property
    def all_tags(self) -> dict[str, str]:
        tags = range_tags(self.partitions) if self.partitions else {}
        return tags | ({TRACK_TAG: self.track.value} if self.track else {})

    def request(self, run_key: str | None = None) -> dg.RunRequest:
        """Dagster needs a key to tell apart the runs of one tick of a schedule."""
        return dg.RunRequest(
            run_key=run_key,
            job_name=self.job,
            run_config=self.config,
            tags=self.all_tags,
            asset_selection=self.assets,
            asset_check_keys=self.checks,
        )


class Jobs:
    def __init__(self, project: Project) -> None:
        # The offset includes today, unfinished as it is.
        partitions = dg.DailyPartitionsDefinition(start_date=str(project.settings.start_date), end_offset=1)
        self.source_types = {source.type: type(source) for source in project.sources}
        self.raw = [raw_assets.raw_assets(kind, partitions) for kind in self.source_types.values()]
        self._project, self._partitions = project, partitions
        self._checks = all_checks(project)
        self.checks = asset_checks.check_assets(self._checks)
        own_checks = dg.AssetSelection.checks(self.checks)

        self.ingest_job = dg.define_asset_job(
            INGEST, _as_defined(*self.raw), description="Fetch from vendors into raw tables."
        )
        self.check_job = dg.define_asset_job(CHECK, own_checks, description="Run the checks and queue their alerts.")
        self.send_job = send_alerts

    @cached_property
    def built(self) -> "BuiltAssets":
        """Made on first use, since it imports dagster-dbt."""
        from billing_assets.orchestration.dbt_assets import BuiltAssets

        return BuiltAssets(self._project, self._partitions)

    @cached_property
    def build_job(self) -> "UnresolvedAssetJobDefinition":
        return dg.define_asset_job(BUILD, _as_defined(self.built.definition), description="Rebuild facts and marts.")

    def ingest(
        self, kind: type[Source], today: Window, window: Window | None = None, sources: Sequence[str] = ()
    ) -> Run:
        config = (days_config(window) if window else {"ordinary": True}) | {"sources": list(sources)}
        return Run(
            INGEST,
            {raw_assets.op_name(kind.type): config},
            assets=[asset_key(table.name) for table in kind.raw_tables],
            checks=[],
            partitions=today,
            track=kind.track(),
        )

    def build(self, work: Step, *, as_partitions: bool) -> Run:
        keys = sorted(self.built.query_keys) if work.track is Track.QUERIES else None
        return Run(
            BUILD,
            {self.built.definition.op.name: {} if as_partitions else days_config(work.window)},
            assets=keys,
            checks=[test.key for test in self.built.tests.values() if test.asset_key in keys] if keys else None,
            partitions=work.window if as_partitions else Window.ending(work.window.last, 1),
            track=work.track,
        )

    def check(self, work: Step) -> Run:
        keys = [asset_checks.check_key(check) for check in checks_on(work.track, self._checks)]
        is_subset = 0 < len(keys) < len(self._checks)
        return Run(
            CHECK,
            {asset_checks.OP_NAME: days_config(work.window)},
            assets=[] if is_subset else None,
            checks=keys if is_subset else None,
            track=work.track,
        )

    def send(self, unreported: dict[str, str], *, tell_outage: bool = True, summarize: bool = True) -> Run:
        config = {"unreported": unreported, "tell_outage": tell_outage, "summarize": summarize}
        return Run(SEND_ALERTS, {"send": config})


def _as_defined(*assets: dg.AssetsDefinition) -> dg.AssetSelection:
    """Without the checks that are defined elsewhere: ours have a job of their own, and the user's must not block."""
    checks = [key for each in assets for key in each.check_keys]
    return dg.AssetSelection.assets(*assets).without_checks() | dg.AssetSelection.checks(*checks)
