"""SQLFluff on the dbt models. They compile only with settings and a window, so this supplies the sample company's."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from billing_assets.pipeline.build.dbt_command import input_environment, parse_environment, write_profile
from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER
from billing_assets.pipeline.planner.inputs import build_inputs, window_input
from billing_assets.project import demo_project

# dbt's own command lifts sqlparse's limit. SQLFluff's templater does not, and would skip a long model with a warning.
_SQLFLUFF = (
    "import gc; gc.set_threshold(1_000_000); "  # or a third of its time goes to searching syntax trees for garbage
    "from sqlparse.engine import grouping; grouping.MAX_GROUPING_TOKENS = None; "
    "from sqlfluff.cli.commands import cli; cli()"
)

with TemporaryDirectory() as folder:
    project = demo_project({"demo": True}, Path(folder, "billing.toml"))
    write_profile(project, Path(folder))
    inputs = build_inputs(project, []) | window_input(project, project.history)
    environment = parse_environment(project) | input_environment(inputs)
    environment |= dict.fromkeys(["DBT_PROFILES_DIR", "DBT_TARGET_PATH", "DBT_LOG_PATH"], folder)
    environment["DBT_PROJECT_DIR"] = str(DBT_FOLDER)
    command = [sys.executable, "-c", _SQLFLUFF, *(sys.argv[1:] or ["lint"]), str(DBT_FOLDER / "models")]
    sys.exit(subprocess.run(command, env=os.environ | environment, check=False).returncode)
