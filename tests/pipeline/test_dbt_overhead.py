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


@pytest.mark.parametrize("levels", [["info"], ["info", "debug"]], ids="+".join)
def test_each_of_dbt_s_logs_gets_all_that_it_asked_for(levels):
    from dbt_common.events.base_types import EventLevel
    from dbt_common.events.event_manager import EventManager
    from dbt_common.events.logger import LoggerConfig
    from dbt_common.events.types import Note

    dbt_overhead.trim()
    manager, logs, made = EventManager(), {level: io.StringIO() for level in levels}, []
    for level, log in logs.items():
        manager.add_logger(LoggerConfig(level, level=EventLevel(level), output_stream=log))
    manager.add_callback(lambda event: made.append(event.info.msg))
    manager.fire_event(Note(msg="detail"), level=EventLevel.DEBUG)
    manager.fire_event(Note(msg="news"))
    manager.fire_event(Note(msg="trouble"), level=EventLevel.ERROR)
    wanted = {"info": ["news", "trouble"], "debug": ["detail", "news", "trouble"]}
    for level, log in logs.items():
        assert [line.split()[-1] for line in log.getvalue().splitlines()] == wanted[level]
    assert made == wanted[levels[-1]]
