"""INFORMATION_SCHEMA itself is out of reach. Its statements go through Google's analyzer, and run on the
emulator against ordinary tables with the documented columns."""

import io
import re
from datetime import date

import pytest
from google.api_core.exceptions import InternalServerError
from google.cloud import bigquery

from billing_assets.core.days import DAY, Window
from billing_assets.pipeline.ingest.load import load_source
from billing_assets.vendors.bigquery_jobs import live
from billing_assets.vendors.bigquery_jobs.tables import RUN_COLUMNS, RUNS
from billing_assets.warehouse.bigquery.reader import BigQueryReader
from tests.analysis.query_costs.jobs import FILES, job, lines, open_days, stored, stored_layouts
from tests.harness import Site
from tests.warehouse.bigquery.site import PROJECT, BigQuerySite
from tests.warehouse.bigquery.tools import analyze

pytestmark = pytest.mark.slow


def fields(kind, names):
    return [{"name": name, "type": kind} for name in names.split()]


def record(name, names, mode="REPEATED"):
    return {"name": name, "type": "RECORD", "mode": mode, "fields": fields("STRING", names)}


TABLE = fields("STRING", "table_catalog table_schema table_name")
VIEWS = {
    "JOBS": [
        *fields("STRING", "project_id job_id parent_job_id user_email state job_type statement_type"),
        *fields("STRING", "reservation_id query"),
        *fields("TIMESTAMP", "creation_time"),
        *fields("INTEGER", "total_bytes_billed total_bytes_processed total_slot_ms"),
        *fields("BOOLEAN", "cache_hit"),
        record("error_result", "reason message", "NULLABLE"),
        record("referenced_tables", "project_id dataset_id table_id"),
        record("labels", "key value"),
    ],
    "COLUMNS": [
        *TABLE,
        *fields("STRING", "column_name data_type is_partitioning_column"),
        *fields("INTEGER", "clustering_ordinal_position"),
    ],
    "TABLE_OPTIONS": [*TABLE, *fields("STRING", "option_name option_value")],
    "PARTITIONS": [*TABLE, *fields("STRING", "partition_id"), *fields("INTEGER", "total_logical_bytes")],
}
NAMED = {"table_catalog": "acme", "table_schema": "d", "table_name": "t"}
ROWS = {
    "JOBS": [
        job('/* {"node_id": "model.shop.orders"} */ a; b', job_id="s", statement_type="SCRIPT"),
        job("select a from `p-1.d.t` where b in (1, 2) and c = 'it\\'s secret' -- secret", parent_job_id="s"),
        job("select '''secret'''", tables="ut", labels={"team": "growth", "env": "prod"}),
        job("select b", 0, tables=(), cache_hit=True),
        job("select 'it's secret'", None, error_result={"reason": "invalidQuery"}),
        job("select c", labels={"app": "billing-assets"}),
    ],
    "COLUMNS": [NAMED | {"column_name": "day", "data_type": "DATE", "is_partitioning_column": "YES"}],
    "TABLE_OPTIONS": [NAMED | {"option_name": "require_partition_filter", "option_value": "true"}],
}
LIVE = 'start_date = 2026-07-01\n[sources.bigquery_jobs]\nprojects = ["acme"]\nregions = ["US"]\n'


def test_the_jobs_statement_is_googlesql_and_gives_the_stored_columns():
    sql = live.jobs_sql("acme", "us", Window.ending(date(2026, 7, 10), 2), ["owner", "team"])
    columns = analyze(sql, {"acme.region-us.INFORMATION_SCHEMA.JOBS": VIEWS["JOBS"]})
    assert columns == {name: RUNS.columns[name].upper() for name in RUN_COLUMNS}
    assert "creation_time >= timestamp '2026-07-08' and creation_time < timestamp '2026-07-11'" in sql


def test_the_layout_statements_are_googlesql():
    for view, sql in live.layout_sql("acme", "d", ["t", "it's"]).items():
        columns = analyze(sql, {f"acme.d.INFORMATION_SCHEMA.{view}": VIEWS[view]})
        assert list(columns) == [field["name"] for field in VIEWS[view]]


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """A laptop whose statements reach tables in place of the views. There is none for PARTITIONS."""
    site = BigQuerySite(tmp_path / "live")
    site.warehouse["engine"] = "duckdb"
    client = site.configure(LIVE).project.bigquery_client
    dataset = client.create_dataset(f"{site.prefix}views").dataset_id

    def fill(view, rows):
        name = f"{PROJECT}.{dataset}.{view.lower()}_rows"
        client.delete_table(name, not_found_ok=True)
        table = client.create_table(bigquery.Table(name, VIEWS[view]))
        config = bigquery.LoadJobConfig(source_format="NEWLINE_DELIMITED_JSON")
        content = lines(rows).replace(" UTC", "").encode()
        client.load_table_from_file(io.BytesIO(content), table, size=len(content), job_config=config).result()

    for view, rows in ROWS.items():
        fill(view, rows)
    site.fill, site.scanned, site.days_under_cap = fill, [], 180
    run, site.asked = BigQueryReader.run, []

    def redirected(reader, sql, parameters):
        [(name, view)] = re.findall(r"(`acme`\.`[\w-]+`\.INFORMATION_SCHEMA\.(\w+))", sql) or [("`other`", "JOBS")]
        site.asked.append((view, reader.location))
        if view == "JOBS":
            days = Window(*map(date.fromisoformat, re.findall(r"timestamp '([\d-]+)'", sql)))
            if len(days) > site.days_under_cap:
                raise InternalServerError("Query exceeded limit for bytes billed: 20. 30 or higher required.")
            site.scanned.append((days.start.day, days.last.day))
        return run(reader, sql.replace(name, f"`{PROJECT}`.`{dataset}`.`{view.lower()}_rows`"), parameters)

    monkeypatch.setattr(BigQueryReader, "run", redirected)
    return site


def test_live_jobs_are_stored_as_their_export_would_be_and_layout_is_read_once_a_day(stand_in, tmp_path):
    project = stand_in.project
    assert "PARTITIONS of acme.d" in str(load_source(project, project.sources[0]))
    assert stored_layouts(stand_in)["acme.d.t"]["requires_partition_filter"] is True

    exported = Site(tmp_path / "exported").configure(FILES)
    exported.write("jobs/all.jsonl", lines(ROWS["JOBS"]))
    assert exported.ingest() == {}
    compared = [name for name in RUN_COLUMNS if name != "region"]
    live_rows, file_rows = ({tuple(map(row.get, compared)) for row in stored(s)} for s in (stand_in, exported))
    assert len(live_rows) == 5
    assert live_rows == file_rows
    assert "secret" not in str(live_rows)

    stand_in.asked.clear()
    assert stand_in.ingest() == {}
    assert stand_in.asked == [("JOBS", "us")]
    stand_in.now += DAY
    assert stand_in.ingest(Window.ending(date(2026, 7, 10), 1)) == {}
    assert [view for view, _ in stand_in.asked[1:]] == ["JOBS", "COLUMNS", "TABLE_OPTIONS", "PARTITIONS"]


def test_one_project_that_cannot_be_read_fails_the_source_and_stores_nothing(stand_in):
    error = stand_in.configure(LIVE.replace('"acme"', '"acme", "other"')).ingest()["bigquery_jobs"]
    assert "cannot read the jobs of other in us" in error
    assert "roles/bigquery.resourceViewer" in error
    assert stored(stand_in) == []


def test_the_first_read_goes_a_week_at_a_time_and_in_less_when_the_cap_refuses_that(stand_in):
    assert stand_in.ingest() == {}
    # Each slice also scans the day before it, for scripts whose children it holds.
    assert stand_in.scanned == [(30, 7), (7, 14), (14, 20)]
    by_week = stored(stand_in)

    stand_in.scanned, stand_in.days_under_cap = [], 3
    assert stand_in.ingest(Window.inclusive(date(2026, 7, 8), date(2026, 7, 13))) == {}
    assert stand_in.scanned == [(7, 9), (9, 11), (11, 13)]
    assert stored(stand_in) == by_week != []

    stand_in.days_under_cap = 1
    error = stand_in.ingest()["bigquery_jobs"]
    assert "Set it to 60" in error
    assert "roles/" not in error


@pytest.mark.parametrize("state", ["RUNNING", "PENDING"])
def test_a_job_unfinished_six_hours_after_its_day_ended_is_counted_when_it_ends(stand_in, state):
    stand_in.configure(LIVE.replace("07-01", "07-17"))
    late = job(at="2026-07-17 23:00:00")
    stand_in.fill("JOBS", [late | {"state": state, "total_bytes_billed": None}])
    assert stand_in.ingest() == {}
    assert (stored(stand_in), open_days(stand_in)) == ([], {17, 20})

    stand_in.fill("JOBS", [late])
    stand_in.scanned.clear()
    assert stand_in.ingest() == {}
    assert ([row["bytes_billed"] for row in stored(stand_in)], open_days(stand_in)) == ([2**40], {20})
    assert stand_in.scanned == [(16, 17), (19, 20)]
