"""The resource that the user's own assets ask for, as `costs: Costs`. It is public: see docs/extending.md."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Self

import dagster as dg
from pydantic import PrivateAttr

from billing_assets.config.extensions import explain
from billing_assets.core.days import Window
from billing_assets.core.errors import ExtensionError
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.pipeline.planner.followers import Follower, asset_follower
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.pipeline.run_log import StageFailedError, logged
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Parameter, Row


class Costs(dg.ConfigurableResource["Costs"]):
    """The warehouse, and the days that have changed since the user's assets last succeeded."""

    billing: dg.ResourceDependency[ProjectResource]
    steps: list[str]
    """The names of the user's ops that follow our tables."""

    _project: Project = PrivateAttr()
    _followers: dict[str, Follower] = PrivateAttr()

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with self.billing.step() as project:
            with project.warehouse() as warehouse:
                plan = read_plan(warehouse, project)
            self._project = project
            self._followers = {step: asset_follower(plan, project.settings, step) for step in self.steps}
            yield self

    @property
    def window(self) -> Window:
        """Every day when none has changed, as when someone materializes an asset by hand."""
        stale = [day for follower in self._followers.values() for day in follower.stale_days]
        return Window.spanning(stale) if stale else self._project.history

    @property
    def environ(self) -> Mapping[str, str]:
        """The environment, with the secrets in `.env`, which `os.environ` lacks."""
        return self._project.environ

    def in_window(self, column: str) -> str:
        return within(column, self.window)

    def table(self, name: str) -> str:
        """What to select `dataset.table` from, on either engine."""
        with self._project.warehouse() as warehouse:
            return warehouse.table(name)

    def query(self, sql: str, **parameters: Parameter) -> list[Row]:
        """Takes `@name` parameters. Money comes back as Decimal."""
        with self._project.warehouse() as warehouse:
            return warehouse.query(sql, **parameters)

    def record(self, run_id: str, step: str, error: BaseException | None) -> None:
        """Logs how a step ended. A failure is alerted once for each spell, and leaves its days stale."""
        if step not in self._followers:
            return
        project = self._project
        with suppress(StageFailedError), logged(project, run_id, "build", step, None):
            if error:
                folder = project.settings.resolve(project.settings.extensions.python or "").parent
                raise ExtensionError(explain(error, folder))
            with project.warehouse() as warehouse:
                self._followers[step].record(project, warehouse, self.window, is_done=True)


@dg.success_hook(required_resource_keys={"costs"})
def record_success(context: dg.HookContext) -> None:
    context.resources.costs.record(context.run_id, context.step_key.partition(".")[0], None)


@dg.failure_hook(required_resource_keys={"costs"})
def record_failure(context: dg.HookContext) -> None:
    error = context.op_exception or ExtensionError("see its run in Dagster")
    context.resources.costs.record(context.run_id, context.step_key.partition(".")[0], error)
