"""The job that empties the outbox."""

import dagster as dg
from pydantic import Field

from billing_assets.alerts.delivery import send_unsent
from billing_assets.alerts.failures import crash
from billing_assets.alerts.outbox import Alert
from billing_assets.core.errors import BillingError
from billing_assets.orchestration.failures import explained_failures
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.pipeline.run_log import describe
from billing_assets.project import Project
from billing_assets.reports.summary_message import due_summary


class SendConfig(dg.Config):
    unreported: dict[str, str] = Field(default={}, description="Why runs failed that raised no alert, by job.")
    tell_outage: bool = Field(default=True, description="Tell the channels directly if the warehouse is out of use.")
    summarize: bool = Field(default=True, description="Also raise the weekly summary, if this week has had none.")


@dg.op(description="Sends each channel its unsent alerts, and logs what became of each.")
def send(context: dg.OpExecutionContext, config: SendConfig, billing: ProjectResource) -> None:
    # Not a `step`, which connects first: a failure to connect is one of the things to tell.
    with explained_failures():
        project = billing.load()
        causes = {job: describe(BillingError(cause), project) for job, cause in config.unreported.items()}
        crashes = [crash(job, cause, project.today) for job, cause in causes.items()]
        summary = _summary(project) if config.summarize else []
        sent = send_unsent(project, [*crashes, *summary], tell_outage=config.tell_outage)
        for attempt in sent.attempts:
            for alert in attempt.alerts:
                (context.log.warning if attempt.error else context.log.info)(f"{attempt.outcome}: {alert.title}")
        if not sent.attempts:
            context.log.info("Nothing is waiting to be sent.")
        if sent.errors:
            raise BillingError("\n".join(sent.errors))


def _summary(project: Project) -> list[Alert]:
    """One that cannot be made holds up no alert. That is told instead, and the next run tries again."""
    try:
        return [alert] if (alert := due_summary(project)) else []
    except Exception as error:
        return [crash("weekly summary", describe(error, project), project.today)]


@dg.job(description="Send what is unsent in the outbox, as one digest, and the weekly summary.")
def send_alerts() -> None:
    send()
