"""What it means to ingest, check and send. Dagster's ops and `billing run` both call these."""

import logging
from collections.abc import Iterator, Mapping, Sequence

from billing_assets.alerts.delivery import Sent, send_unsent
from billing_assets.alerts.failures import crash
from billing_assets.alerts.outbox import Alert
from billing_assets.checks.check import Check, CheckResult
from billing_assets.checks.runner import run_checks
from billing_assets.connector.source import Source
from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError
from billing_assets.core.text import counted
from billing_assets.core.tracks import Track
from billing_assets.pipeline.ingest.load import Loaded, load_source
from billing_assets.pipeline.run_log import StageFailedError, batched, describe, logged
from billing_assets.project import Project
from billing_assets.reports.summary_message import due_summary

log = logging.getLogger(__name__)

INGEST, BUILD, CHECK, SEND_ALERTS = "ingest", "build", "check", "send_alerts"
"""The stages' names, which are also those of their jobs."""


def ingest_sources(project: Project, run_id: str, sources: Sequence[Source], window: Window | None) -> list[Loaded]:
    """A source that fails does not stop the others."""
    loads, failures = [], []
    with batched(project):
        for source in sources:
            try:
                with logged(project, run_id, "ingest", source.name, window):
                    loads.append(load_source(project, source, window))
                log.info("%s: %s", source.name, loads[-1])
            except StageFailedError as failure:
                failures.append(failure)
    if failures:
        is_alerted = all(failure.is_alerted for failure in failures)
        raise StageFailedError("\n".join(map(str, failures)), is_alerted=is_alerted)
    return loads


def check_days(
    project: Project, run_id: str, checks: Sequence[Check], window: Window
) -> Iterator[tuple[Check, CheckResult]]:
    log.info("Checking %s", window)
    with logged(project, run_id, "check", Track.covering(check.track for check in checks), window):
        yield from run_checks(project, checks, window)


def send_due(project: Project, unreported: Mapping[str, str], *, tell_outage: bool, summarize: bool) -> Sent:
    """`unreported` says, by stage, why a run failed that raised no alert."""
    causes = {stage: describe(BillingError(cause), project) for stage, cause in unreported.items()}
    crashes = [crash(stage, cause, project.today) for stage, cause in causes.items()]
    sent = send_unsent(project, [*crashes, *(_summary(project) if summarize else [])], tell_outage=tell_outage)
    for attempt in sent.attempts:
        if attempt.status == "sent":
            log.info("Sent %s to %s", counted(len(attempt.alerts), "alert"), attempt.channel)
    return sent


def _summary(project: Project) -> list[Alert]:
    """One that cannot be made holds up no alert. That is told instead, and the next run tries again."""
    try:
        return [alert] if (alert := due_summary(project)) else []
    except Exception as error:
        return [crash("weekly summary", describe(error, project), project.today)]
