"""Our checks as asset checks. They report and never block."""

from collections.abc import Iterator, Sequence

import dagster as dg

from billing_assets.analysis.completeness.days import list_days
from billing_assets.checks.check import Check, CheckResult
from billing_assets.checks.runner import all_checks
from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.orchestration.partitions import asset_key
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.orchestration.run_config import Days
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.project import Project
from billing_assets.runs.stages import check_days

OP_NAME = "run_checks"


def check_key(check: Check) -> dg.AssetCheckKey:
    return dg.AssetCheckKey(asset_key(check.table), check.name)


def check_assets(checks: Sequence[Check]) -> dg.AssetChecksDefinition:
    specs = [dg.AssetCheckSpec(c.name, asset=asset_key(c.table), description=c.description) for c in checks]

    @dg.multi_asset_check(name=OP_NAME, specs=specs, can_subset=True)
    def evaluate(
        context: dg.AssetCheckExecutionContext, config: Days, billing: ProjectResource
    ) -> Iterator[dg.AssetCheckResult]:
        with billing.step() as project:
            chosen = [check for check in all_checks(project) if check_key(check) in context.selected_asset_check_keys]
            track = Track.covering(check.track for check in chosen)
            window = config.window(context.op_execution_context, project.history) or _days_due(project, track)
            for check, result in check_days(project, context.run.run_id, chosen, window):
                yield _as_dagster(check, result, window)

    return evaluate


def _days_due(project: Project, track: Track) -> Window:
    """For a run started by hand: the days that the sensor would have chosen."""
    with project.warehouse() as warehouse:
        return read_plan(warehouse, project).check(track).window


def _as_dagster(check: Check, result: CheckResult, window: Window) -> dg.AssetCheckResult:
    failing = list_days([*result.failing_days, *result.still_failing], most=100) or "none"
    return dg.AssetCheckResult(
        asset_key=asset_key(check.table),
        check_name=check.name,
        passed=result.is_clear,
        severity=dg.AssetCheckSeverity.WARN,
        description=result.description,
        metadata={"days_checked": str(window), "failing_days": failing, **result.details},
    )
