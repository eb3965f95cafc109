"""What `workspace.yaml` points Dagster at."""

from functools import partial

from billing_assets.loading import config_file, load_project
from billing_assets.orchestration.assembly import build_definitions

defs = build_definitions(partial(load_project, config_file()))
