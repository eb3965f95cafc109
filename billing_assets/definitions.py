"""What `workspace.yaml` points Dagster at."""

from billing_assets.config.environment import config_file
from billing_assets.orchestration.assembly import build_definitions
from billing_assets.orchestration.resources import ProjectResource

defs = build_definitions(ProjectResource(settings_file=str(config_file())))
