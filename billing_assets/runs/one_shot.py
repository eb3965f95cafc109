"""`billing run`: the work that the schedules and sensors start, one stage after another, with no daemon."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from uuid import uuid4

from billing_assets.checks.incident_results import finding_lines
from billing_assets.checks.runner import all_checks, checks_on
from billing_assets.connector.source import Source
from billing_assets.core import progress
from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError
from billing_assets.core.tracks import Track
from billing_assets.pipeline.breakdown import track_of_run
from billing_assets.pipeline.build.dbt_command import Dbt, deadline
from billing_assets.pipeline.build.launch import launch
from billing_assets.pipeline.build.models import notice_dropped_tables, read_manifest
from billing_assets.pipeline.build.rebuild import build
from billing_assets.pipeline.planner.plan import Plan, Step, read_plan
from billing_assets.pipeline.pruning.prune import prune
from billing_assets.pipeline.run_log import StageFailedError, batched, describe, logged
from billing_assets.pipeline.stopping import stop_if_told
from billing_assets.project import Project
from billing_assets.runs.stages import BUILD, CHECK, INGEST, SEND_ALERTS, check_days, ingest_sources, send_due


@dataclass
class Outcome:
    failures: list[str] = field(default_factory=list)
    send_failures: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)


class OneShot:
    """Calls each stage itself. `orchestration/one_shot.py` has the kinds of run that need Dagster."""

    def __init__(self, project: Project, extend: Callable[[], None] | None = None) -> None:
        """`extend` runs the user's own models and assets."""
        self.project, self.outcome, self._extend_with = project, Outcome(), extend
        self.dbt = Dbt(project, partial(launch, seconds=deadline(project), is_quiet=False))
        self.unreported: dict[str, str] = {}
        """By stage, why it failed without raising an alert."""

    def run(self, window: Window | None = None, sources: Sequence[str] = ()) -> Outcome:
        """With sources' names, only those are fetched; everything stale is still rebuilt."""
        project = self.project
        chosen = [each for each in project.sources if each.name in sources or not sources]
        kinds, track = dict.fromkeys(map(type, chosen)), track_of_run(project, sources)
        extend = self._extend_with if track is Track.COSTS else None
        show = progress.steps(len(kinds) + 3 + bool(extend))

        def begin(step: str) -> None:
            stop_if_told()
            show(step)

        with project.session():
            with batched(project):
                for kind in kinds:
                    alike = [each for each in chosen if type(each) is kind]
                    begin(f"Reading {', '.join(each.name for each in alike)}")
                    self.ingest(alike, window)
            begin("Looking for days to build")
            for work in self.plan().builds(track):
                progress.note("starting dbt")
                with self.dbt.getting_ready():
                    self.build(work)
                stop_if_told()
                progress.note("publishing")
                project.publish()  # A run that is killed later has still published these days.
            begin("Checking")
            with project.warehouse() as warehouse:
                unchecked = read_plan(warehouse, project).check(track)
            self.check(unchecked)
        if extend:
            begin("Running your extensions")
            extend()
        begin("Sending alerts")
        self.send(tell_outage=track.tells_of_outage, summarize=track is Track.COSTS)
        if track is Track.COSTS:
            self.prune()
        return self.outcome

    def plan(self) -> Plan:
        with self.project.warehouse() as warehouse:
            if not self.dbt.is_parsed:
                progress.note("dbt is parsing its project")
            notice_dropped_tables(warehouse, self.project, read_manifest(self.dbt.manifest()))
            return read_plan(warehouse, self.project)

    def ingest(self, alike: Sequence[Source], window: Window | None) -> None:
        with self._stage(INGEST, self.outcome.failures) as run_id:
            ingest_sources(self.project, run_id, alike, window)

    def build(self, work: Step) -> None:
        with (
            self._stage(BUILD, self.outcome.failures) as run_id,
            logged(self.project, run_id, "build", work.track, work.window),
            self.project.warehouse() as warehouse,
        ):
            build(self.project, warehouse, self.dbt, work, lambda result: None)

    def check(self, work: Step) -> None:
        with self._stage(CHECK, self.outcome.failures) as run_id:
            checks = checks_on(work.track, all_checks(self.project))
            for check, result in check_days(self.project, run_id, checks, work.window):
                if not result.is_clear:
                    self.outcome.findings += finding_lines(check.name, result.description, result.details)

    def send(self, *, tell_outage: bool, summarize: bool) -> None:
        with self._stage(SEND_ALERTS, self.outcome.send_failures):
            if errors := send_due(self.project, self.unreported, tell_outage=tell_outage, summarize=summarize).errors:
                raise BillingError("\n".join(errors))

    def prune(self) -> None:
        prune(self.project)

    @contextmanager
    def _stage(self, name: str, failures: list[str]) -> Iterator[str]:
        """Gives an id for the run log. A stage that fails does not stop the next."""
        try:
            yield str(uuid4())
        except StageFailedError as error:
            failures.append(str(error))
            self.unreported.update({} if error.is_alerted else {name: str(error)})
        except Exception as error:
            failures.append(describe(error, self.project))
            self.unreported[name] = failures[-1]
