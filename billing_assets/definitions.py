"""What `workspace.yaml` points Dagster at."""

from datetime import timedelta

from billing_assets.config.environment import config_file
from billing_assets.core.days import utc_now
from billing_assets.orchestration.assembly import build_definitions
from billing_assets.orchestration.resources import ProjectResource
from billing_assets.pipeline.bad_settings import alerting_on_bad_settings

# Without definitions no sensor ticks, so there will be no later chance to tell.
with alerting_on_bad_settings(config_file(), utc_now(), in_dagster=True, pause=timedelta(0)):
    defs = build_definitions(ProjectResource(settings_file=str(config_file())))
