import pytest

from billing_assets.connector.registry import all_source_types
from billing_assets.orchestration.assembly import build_definitions
from billing_assets.orchestration.partitions import table_spec
from billing_assets.orchestration.resources import resource_for
from billing_assets.warehouse.stored_format import SNAPSHOTS
from billing_assets.warehouse.tables import python_tables


def test_every_column_that_python_writes_is_described():
    tables = [SNAPSHOTS, *python_tables(), *(table for kind in all_source_types() for table in kind.raw_tables)]
    schemas = {table.name: table_spec(table).metadata["dagster/column_schema"] for table in tables}
    assert [(name, c.name) for name, schema in schemas.items() for c in schema.columns if not c.description] == []


@pytest.mark.slow
def test_every_schedule_sensor_job_and_check_is_described(demo):
    definitions = build_definitions(resource_for(lambda: demo.project))
    checks = [spec for each in definitions.asset_checks for spec in each.check_specs]
    for group in (definitions.schedules, definitions.sensors, definitions.jobs, checks):
        assert group
        assert [each.name for each in group if not each.description] == []
