"""What `workspace.yaml` points Dagster at."""

from functools import partial

from billing_assets.config.environment import config_file
from billing_assets.orchestration.assembly import build_definitions
from billing_assets.project import load_project

defs = build_definitions(partial(load_project, config_file()))
