"""Running the checks over a window, and queueing what they find."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from billing_assets.alerts.outbox import raise_alerts
from billing_assets.analysis.completeness.days import list_days
from billing_assets.analysis.duplicates.charges import may_overlap
from billing_assets.checks import (
    anomalies,
    budgets,
    closed_months,
    coverage,
    credits,
    duplicates,
    invoices,
    query_costs,
    reconciliation,
)
from billing_assets.checks.bills import bills_checks
from billing_assets.checks.check import Check, CheckResult
from billing_assets.checks.freshness import freshness_checks
from billing_assets.checks.standing import StandingFailures
from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError
from billing_assets.core.tracks import Track
from billing_assets.pipeline.run_log import describe
from billing_assets.project import Project
from billing_assets.warehouse.marks import Marks, read_marks
from billing_assets.warehouse.tables.runs import CHECK_FAILURES
from billing_assets.warehouse.tables.schema import Table

log = logging.getLogger(__name__)


def all_checks(project: Project) -> list[Check]:
    tracks = {source.track() for source in project.sources}
    return [
        *freshness_checks(project),
        *bills_checks(project),
        *(module.CHECK for module in (coverage, anomalies)),
        # After the bill: when both show a rise in the same run, the one message is then the fuller one.
        *([query_costs.CHECK] if query_costs.CHECK.track in tracks else []),
        *(module.CHECK for module in (budgets, credits, reconciliation, invoices, closed_months)),
        *([duplicates.CHECK] if may_overlap(project.sources) else []),
    ]


def checks_on(track: Track, checks: Sequence[Check]) -> list[Check]:
    """Those that a run on this track makes."""
    return [check for check in checks if check.track in track.covers]


def run_checks(project: Project, checks: Sequence[Check], window: Window) -> Iterator[tuple[Check, CheckResult]]:
    """A check that breaks does not stop the others, and this raises at the end. If one breaks or has to wait for a
    build, the days stay unchecked.
    """
    errors = []
    with project.warehouse() as warehouse:
        standing, marks = StandingFailures(warehouse), read_marks(warehouse)
        ran: set[tuple[str, str]] = set()
        results, read_once = [], cache(lambda read: read(warehouse))
        rows: dict[Table, list[Mapping[str, Any]]] = defaultdict(list)
        for check in checks:
            try:
                if not (result := _put_off(check, project, marks, window)):
                    result = check.evaluate(project, warehouse, window, *map(read_once, check.reads))
                    ran.add((check.table, check.name))
            except Exception as error:
                if project.environ.get("BILLING_DEBUG"):
                    log.exception("%s broke", check.name)
                errors.append(f"{check.name}: {describe(error, project)}")
                continue
            raise_alerts(warehouse, result.alerts, project.clock())
            failing = standing.after(check.name, result, window)
            changes = list(standing.changes(check.name, failing, project.clock()))
            for table, found in {**result.rows, CHECK_FAILURES: changes}.items():
                rows[table] += found
            others = {day for span in failing for day in span & project.history}.difference(result.failing_days)
            results.append((check, replace(result, still_failing=sorted(others))))
        # BigQuery allows a table 1,500 loads a day, and there is a freshness check for each type of source.
        for table, found in rows.items():
            warehouse.append(table, found)
        skipped = {check.track for check in all_checks(project) if (check.table, check.name) not in ran}
        if done := [track for track in Track if skipped.isdisjoint(track.covers)]:
            marks.record_check(warehouse, Track.covering(done), window & project.history, project.clock())
    yield from results
    if errors:
        raise BillingError("; ".join(errors))


def _put_off(check: Check, project: Project, marks: Marks, window: Window) -> CheckResult | None:
    """After a failed build the tables may hold wrong rows, or rows from other rules than those in the settings."""
    if not check.days_read:
        return None
    untested = marks.untested_days(check.days_read(project, window) & project.history, check.track)
    summary = f"Not judged, since the build of {list_days(untested)} has not finished"
    return CheckResult(False, summary, untested, skipped_days=list(window)) if untested else None
