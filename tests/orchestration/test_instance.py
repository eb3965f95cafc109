"""What `billing run` records, as the UI's own instance reads it."""

from pathlib import Path

import dagster as dg
import psutil
import pytest

from billing_assets.orchestration.instance import ConnectedEventLog, open_instance

DAYS = dg.DailyPartitionsDefinition(start_date="2026-07-01", end_date="2026-07-04")


@dg.asset(partitions_def=DAYS)
def table(context):
    file = Path(context.instance.event_log_storage.path_for_shard(context.run.run_id))
    context.log.info("half way")
    return dg.MaterializeResult(metadata={"is_in_main_file": b"half way" in file.read_bytes()})


@pytest.mark.parametrize("settings", ["", "storage: {{sqlite: {{base_dir: '{0}/elsewhere'}}}}"])
def test_the_ui_sees_each_run_as_it_goes_and_every_day_that_it_made(tmp_path, settings):
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}\n" + settings.format(tmp_path))
    with open_instance(tmp_path) as ours, dg.DagsterInstance.from_config(str(tmp_path)) as ui:
        assert isinstance(ours.event_log_storage, ConnectedEventLog)
        for day in ("2026-07-01", "2026-07-03"):
            run_id = dg.materialize([table], instance=ours, partition_key=day).run_id
            assert ui.get_run_by_id(run_id).is_success
            assert [each.message for each in ui.all_logs(run_id)] == [each.message for each in ours.all_logs(run_id)]
            assert (
                ui.get_latest_materialization_event(table.key).asset_materialization.metadata["is_in_main_file"].value
            )
        assert ui.get_materialized_partitions(table.key) == {"2026-07-01", "2026-07-03"}


@dg.asset
def children():
    return dg.MaterializeResult(metadata={"pids": [child.pid for child in psutil.Process().children()]})


def test_a_job_starts_no_watcher_for_ctrl_c_to_reach(tmp_path):
    before = {child.pid for child in psutil.Process().children()}
    with open_instance(tmp_path) as instance:
        [made] = dg.materialize([children], instance=instance).asset_materializations_for_node("children")
    assert set(made.metadata["pids"].value) <= before


def test_a_damaged_blank_event_log_is_made_again(tmp_path):
    for damage in (True, False):
        with open_instance(tmp_path) as instance:
            assert instance.all_logs(dg.materialize([children], instance=instance).run_id)
        [blank] = tmp_path.rglob("blank-*")
        assert blank.stat().st_size
        if damage:
            blank.write_bytes(b"")


def test_another_kind_of_event_log_is_left_as_it_is(tmp_path):
    kind = "{module: dagster._core.storage.event_log, class: ConsolidatedSqliteEventLogStorage, config: {base_dir: %s}}"
    (tmp_path / "dagster.yaml").write_text(f"event_log_storage: {kind % tmp_path}")
    with open_instance(tmp_path) as instance:
        assert not isinstance(instance.event_log_storage, ConnectedEventLog)


def test_a_home_without_settings_has_no_telemetry_either(tmp_path):
    with open_instance(tmp_path) as instance:
        assert not instance.telemetry_enabled
