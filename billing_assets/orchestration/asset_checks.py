"""Our checks as asset checks. They report and never block."""

import logging
from collections.abc import Iterator, Sequence

import dagster as dg

from billing_assets.analysis.completeness.days import list_days
from billing_assets.checks.check import Check, CheckResult
from billing_assets.checks.runner import all_checks, run_checks
from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.orchestration.partitions import asset_key
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.orchestration.run_config import Days
from billing_assets.pipeline.planner.plan import read_plan
from billing_assets.pipeline.run_log import logged
from billing_assets.project import Project

log = logging.getLogger(__name__)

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
            log.info("Checking %s", window)
            with logged(project, context.run.run_id, "check", track, window):
                for check, result in run_checks(project, chosen, window):
                    yield _as_dagster(check, result, window)

    return evaluate


def _days_due(project: Project, track: Track) -> Window:
    """For a run started by hand: the days that the sensor would have chosen."""
    with project.warehouse() as warehouse:
        return read_plan(warehouse, project).check(track).window


def _as_dagster(check: Check, result: CheckResult, window: Window) -> dg.AssetCheckResult:
    failing = list_days([*result.failing_days, *result.still_failing], most=100) or "none"
    summary = result.summary
    if result.still_failing:
        summary = f"Still failing on {list_days(result.still_failing)}, as when last checked. In this run: {summary}"
    return dg.AssetCheckResult(
        asset_key=asset_key(check.table),
        check_name=check.name,
        passed=result.passed and not result.still_failing,
        severity=dg.AssetCheckSeverity.WARN,
        description=summary,
        metadata={"days_checked": str(window), "failing_days": failing, **result.details},
    )
