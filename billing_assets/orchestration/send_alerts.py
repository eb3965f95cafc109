"""The job that empties the outbox."""

import dagster as dg
from pydantic import Field

from billing_assets.core.errors import BillingError
from billing_assets.orchestration.failures import explained_failures
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.runs.stages import SEND_ALERTS, send_due


class SendConfig(dg.Config):
    unreported: dict[str, str] = Field(default={}, description="Why runs failed that raised no alert, by job.")
    tell_outage: bool = Field(default=True, description="Tell the channels directly if the warehouse is out of use.")
    summarize: bool = Field(default=True, description="Also raise the weekly summary, if this week has had none.")


@dg.op(description="Sends each channel its unsent alerts, and logs what became of each.")
def send(context: dg.OpExecutionContext, config: SendConfig, billing: ProjectResource) -> None:
    # Not a `step`, which connects first: a failure to connect is one of the things to tell.
    with explained_failures():
        sent = send_due(billing.load(), config.unreported, tell_outage=config.tell_outage, summarize=config.summarize)
        for attempt in sent.attempts:
            for alert in attempt.alerts:
                (context.log.warning if attempt.error else context.log.info)(f"{attempt.outcome}: {alert.title}")
        if not sent.attempts:
            context.log.info("Nothing is waiting to be sent.")
        if sent.errors:
            raise BillingError("\n".join(sent.errors))


@dg.job(name=SEND_ALERTS, description="Send what is unsent in the outbox, as one digest, and the weekly summary.")
def send_alerts() -> None:
    send()
