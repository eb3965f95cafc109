"""Joining the user's models and Dagster definitions to ours, or leaving out those that are broken."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import dagster as dg

from billing_assets.config.extensions import explain, import_python
from billing_assets.connector.private import UnloadedSource
from billing_assets.connector.registry import is_private
from billing_assets.core.errors import ExtensionError
from billing_assets.core.tracks import Track
from billing_assets.orchestration.costs import Costs, record_failure, record_success
from billing_assets.orchestration.custom_models import custom_models, read_nodes
from billing_assets.orchestration.failures import EXTENSIONS
from billing_assets.orchestration.jobs import TRACK_TAG, Run
from billing_assets.orchestration.partitions import asset_key
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.orchestration.triggers import Trigger
from billing_assets.pipeline.extensions.custom import SUBJECT
from billing_assets.pipeline.extensions.package import Node
from billing_assets.pipeline.planner.followers import asset_follower
from billing_assets.pipeline.planner.plan import Plan, read_plan
from billing_assets.pipeline.planner.staged import staging_model
from billing_assets.project import Project
from billing_assets.runs.stages import CHECK

_FACT = asset_key("billing_norm.fact_cost_line_items")


@dataclass(frozen=True)
class Extended:
    definitions: dg.Definitions
    steps: Mapping[str, dg.AssetsDefinition] = field(default_factory=dict)
    """What the `build_extensions` job runs, by the name of its op."""
    problem: str | None = None

    def due_run(self, project: Project, plan: Plan) -> Run | None:
        stale = {name for name in self.steps if asset_follower(plan, project.settings, name).stale_days}
        if not stale:
            return None
        if stale == set(self.steps):
            # Naming no assets lets a sensor that was loaded before an edit start a run of the edited ones.
            return Run(EXTENSIONS, {})
        chosen = [self.steps[name] for name in sorted(stale)]
        keys = [key for each in chosen for key in each.keys]
        return Run(EXTENSIONS, {}, assets=keys, checks=[key for each in chosen for key in each.check_keys])


def extend(ours: dg.Definitions, billing: ProjectResource) -> Extended:
    """Never raises on the user's account: what cannot be joined is left out, and fails the `build_extensions` job."""
    project = billing.load()
    if not project.settings.extensions:
        return Extended(ours)
    ours, nodes = _with_private_staging(ours, project), read_nodes(project)
    python, problem = project.settings.extensions.python, None
    try:
        return _join(ours, _users_definitions(project), billing, project, nodes, None)
    except ExtensionError as error:
        # A private source that failed for the same reason has an alert of its own.
        told = {source.cause for source in project.sources if isinstance(source, UnloadedSource)}
        problem = None if str(error) in told else str(error)
    except (Exception, SystemExit) as error:
        problem = f"{python}: `defs` cannot be loaded: {explain(error, project.settings.resolve(python or '').parent)}"
    try:
        return _join(ours, dg.Definitions(), billing, project, nodes, problem)
    except Exception as error:
        problem = f"{project.settings.extensions.dbt}: Dagster cannot show these models: {error}"
    return _join(ours, dg.Definitions(), billing, project, {}, problem)


def _users_definitions(project: Project) -> dg.Definitions:
    given = getattr(import_python(project.settings), "defs", dg.Definitions())
    theirs = given() if callable(given) else given
    if not isinstance(theirs, dg.Definitions):
        raise TypeError("it must be Dagster's Definitions, or a function that returns them")
    if "io_manager" in (theirs.resources or {}):
        raise ValueError("the resource `io_manager` would serve our assets too; give yours another key")
    if theirs.loggers:
        raise ValueError("`loggers` would serve our jobs too; set them on your own jobs")
    return theirs


def _join(
    ours: dg.Definitions,
    theirs: dg.Definitions,
    billing: ProjectResource,
    project: Project,
    nodes: Mapping[str, Node],
    problem: str | None,
) -> Extended:
    models = custom_models(project, nodes, problem)
    ours = dg.Definitions.merge(ours, dg.Definitions(assets=[models]))
    followers = _followers(ours, theirs)
    steps = {SUBJECT: models, **followers}
    selection = dg.AssetSelection.assets(*(key for each in steps.values() for key in each.keys)).without_checks()
    job = dg.define_asset_job(
        EXTENSIONS,
        selection | dg.AssetSelection.checks(*(key for each in steps.values() for key in each.check_keys)),
        description="Build your own dbt models, and the assets that follow our tables or yours.",
        hooks={record_success, record_failure} if followers else None,
    )
    wiring = dg.Definitions(
        jobs=[job],
        sensors=[_sensor(Extended(ours, steps))],
        resources={"costs": Costs(billing=billing, steps=list(followers))},
    )
    joined = dg.Definitions.merge(ours, theirs, wiring)
    dg.Definitions.validate_loadable(joined)
    dg.validate_run_config(joined.resolve_job_def(EXTENSIONS))  # our runs of it pass no config
    return Extended(joined, steps, problem)


def _assets(definitions: dg.Definitions) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    return [each for each in definitions.assets or () if isinstance(each, dg.AssetsDefinition | dg.AssetSpec)]


def _keys(definitions: dg.Definitions) -> set[dg.AssetKey]:
    found = _assets(definitions)
    return {key for each in found for key in ([each.key] if isinstance(each, dg.AssetSpec) else each.keys)}


def _followers(ours: dg.Definitions, theirs: dg.Definitions) -> dict[str, dg.AssetsDefinition]:
    """The user's assets and checks that lie downstream of ours. One with partitions is theirs to schedule."""
    reached = _keys(ours)
    if clashes := sorted(reached & _keys(theirs)):
        raise ValueError(f"the asset key {clashes[0].to_user_string()} is taken; give yours another")
    given = [*(theirs.assets or ()), *(theirs.asset_checks or ())]
    rest = [each for each in given if isinstance(each, dg.AssetsDefinition) and each.is_executable]
    found = {}
    while ready := [
        each for each in rest if reached & {*each.dependency_keys, *(k.asset_key for k in each.check_keys)}
    ]:
        rest = [each for each in rest if each not in ready]
        for each in ready:
            if not any(spec.partitions_def for spec in each.specs):
                reached |= each.keys
                found[each.node_def.name] = each
    return found


def _with_private_staging(ours: dg.Definitions, project: Project) -> dg.Definitions:
    """Only shown in the lineage: the source's ingest builds its staging model."""
    specs = [
        dg.AssetSpec(
            asset_key(f"billing_norm.{staging_model(kind.type)}"),
            deps=[asset_key(table.name) for table in kind.raw_tables],
            description=f"Your staging model for {kind.type}. It is built by that source's ingest.",
            group_name="billing_norm",
            kinds={"dbt"},
        )
        for kind in dict.fromkeys(type(source) for source in project.sources if is_private(source))
    ]
    if not specs:
        return ours
    fed = dg.map_asset_specs(lambda s: s.merge_attributes(deps=specs) if s.key == _FACT else s, _assets(ours))
    return dg.Definitions(
        [*fed, *specs],
        ours.schedules,
        ours.sensors,
        ours.jobs,
        ours.resources,
        ours.executor,
        asset_checks=ours.asset_checks,
    )


def _sensor(extended: Extended) -> dg.SensorDefinition:
    @dg.sensor(
        name=Trigger.REBUILD_EXTENSIONS.value,
        job_name=EXTENSIONS,
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Builds your stale models and assets after the checks, which wait for our own tables.",
    )
    def rebuild_extensions(context: dg.SensorEvaluationContext, billing: ProjectResource) -> dg.SensorResult:
        ended = dg.RunsFilter(job_name=CHECK, statuses=[dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE])
        latest = next(
            (
                run.run_id
                for run in context.instance.get_runs(ended, limit=50)
                if run.tags.get(TRACK_TAG) != Track.QUERIES
            ),
            None,
        )
        if latest in (None, context.cursor):
            return dg.SensorResult(skip_reason="Nothing has changed.")
        with billing.connected() as project, project.reader() as reader:
            run = extended.due_run(project, read_plan(reader, project))
        return dg.SensorResult([run.request()] if run else [], cursor=latest)

    return rebuild_extensions
