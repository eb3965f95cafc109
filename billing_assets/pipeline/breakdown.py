"""Telling people when `billing run` breaks off before it gets to sending alerts."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from billing_assets.alerts.delivery import send_unsent
from billing_assets.alerts.failures import crash
from billing_assets.core.errors import BillingError, SettingsError, WarehouseError
from billing_assets.core.tracks import Track
from billing_assets.pipeline.run_log import describe
from billing_assets.project import Project

log = logging.getLogger(__name__)


def track_of_run(project: Project, sources: Sequence[str]) -> Track:
    """For `billing run`, given the sources that it names."""
    return Track.covering(each.track() for each in project.sources if each.name in sources)


@contextmanager
def alerting_on_breakdown(project: Project, sources: Sequence[str]) -> Iterator[None]:
    """Needs neither Dagster nor dbt, which may be what broke."""
    try:
        yield
        return
    except SettingsError:
        raise
    except Exception as error:
        if project.environ.get("BILLING_DEBUG"):
            log.exception("The run broke off")
        cause = describe(error, project)
    with suppress(WarehouseError):
        alert = crash("run", cause, project.today)
        for failure in send_unsent(project, [alert], tell_outage=track_of_run(project, sources).tells_of_outage).errors:
            log.warning("%s", failure)
    raise BillingError(cause)
