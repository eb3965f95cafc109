import io
import subprocess
import sys

import pytest

from billing_assets.pipeline.build import dbt_overhead

pytestmark = pytest.mark.slow

SCHEMAS = """
from dbt.artifacts.resources import ModelConfig
from dbt.contracts.graph.unparsed import UnparsedModelUpdate
from dbt.contracts.project import Project
from mashumaro.jsonschema import build_json_schema
from billing_assets.pipeline.build import dbt_overhead

for _ in range(2):
    print([build_json_schema(kind).to_dict() for kind in (ModelConfig, UnparsedModelUpdate, Project)])
    dbt_overhead.trim()
"""


def test_dbt_holds_a_project_to_the_same_schemas():
    before, after = subprocess.check_output([sys.executable, "-c", SCHEMAS], text=True).splitlines()
    assert "'default': True" in before
    assert after == before


@pytest.mark.parametrize(("level", "lines"), [("debug", ["detail", "trouble"]), ("info", ["trouble"])])
def test_dbt_logs_all_that_was_asked_for(level, lines):
    from dbt_common.events.base_types import EventLevel
    from dbt_common.events.event_manager import EventManager
    from dbt_common.events.logger import LoggerConfig
    from dbt_common.events.types import Note

    dbt_overhead.trim()
    manager, log, heard = EventManager(), io.StringIO(), []
    manager.add_logger(LoggerConfig("log", level=EventLevel(level), output_stream=log))
    manager.add_callback(lambda event: heard.append(event.info.msg))
    manager.fire_event(Note(msg="detail"), level=EventLevel.DEBUG)
    manager.fire_event(Note(msg="trouble"), level=EventLevel.ERROR)
    assert [line.split()[-1] for line in log.getvalue().splitlines()] == heard == lines
