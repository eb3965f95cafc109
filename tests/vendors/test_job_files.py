import json
from datetime import date, timedelta

import duckdb
import pytest

from billing_assets.core.errors import SettingsError
from billing_assets.pipeline.ingest.load import load_source
from billing_assets.vendors.bigquery_jobs import fetching
from billing_assets.vendors.bigquery_jobs.table_layouts import summarize
from tests.analysis.query_costs.jobs import FILES, job, lines, open_days, stored, stored_layouts

TABLE = {"table_catalog": "acme", "table_schema": "d", "table_name": "t"}


def at_hours(*hours, day=10):
    return [job(at=f"2026-07-{day} {hour:02}:00:00", job_id=f"j{day}_{hour}") for hour in hours]


def runs(site):
    assert site.ingest() == {}
    return sum(row["runs"] for row in stored(site))


def test_overlapping_exports_count_a_job_once_and_a_second_run_stores_nothing(site):
    running = at_hours(3)[0] | {"state": "RUNNING", "total_bytes_billed": None}
    site.configure(FILES).write("jobs/a.jsonl", lines([*at_hours(1, 2), running]))
    assert runs(site) == 2
    site.write("jobs/b.jsonl", lines(at_hours(2, 3, 4)))
    assert runs(site) == 4
    before = site.query("from billing_raw.bigquery_jobs_runs_raw")
    site.write("jobs/b.jsonl", lines(at_hours(4, 3, 2)))
    assert runs(site) == 4
    assert site.query("from billing_raw.bigquery_jobs_runs_raw") == before


def test_jobs_outlive_a_file_that_is_deleted_or_rolls_on(site):
    first = site.configure(FILES).write("jobs/a.jsonl", lines(at_hours(1, 2)))
    assert runs(site) == 2
    first.unlink()
    assert runs(site) == 2
    site.write("jobs/b.jsonl", lines(at_hours(3, 4, 5)))
    assert runs(site) == 5
    site.write("jobs/b.jsonl", lines(at_hours(5, 6) + at_hours(1, day=11)))
    assert runs(site) == 7


def test_a_day_is_final_once_the_exports_reach_well_past_it(site):
    def final_days():
        assert site.ingest() == {}
        return {row["usage_date"].day for row in site.query("from ops.load_ledger where is_final")}

    site.configure(FILES).write("jobs/a.jsonl", lines(at_hours(1)))
    assert final_days() == set()
    site.write("jobs/b.jsonl", lines(at_hours(7, day=11)))
    assert final_days() == {10}


@pytest.mark.parametrize("state", ["RUNNING", "PENDING"])
def test_a_job_exported_before_it_ended_keeps_its_day_open_and_is_counted_when_it_ends(site, state):
    [late] = at_hours(23)
    first = site.configure(FILES).write("jobs/a.jsonl", lines([late | {"state": state, "total_bytes_billed": None}]))
    assert runs(site) == 0
    first.unlink()
    site.write("jobs/b.jsonl", lines(at_hours(1) + at_hours(7, day=12)))
    project = site.project
    assert "jobs of 2026-07-10 had not ended" in str(load_source(project, project.sources[0]))
    assert (runs(site), open_days(site)) == (2, {10, 12})
    site.write("jobs/c.jsonl", lines([late]))
    assert (runs(site), open_days(site)) == (3, {12})


def test_an_old_file_read_again_for_another_day_does_not_reopen_a_job_that_ended(site):
    [late] = at_hours(23)
    site.configure(FILES).write("jobs/a.jsonl", lines([late | {"state": "RUNNING"}, *at_hours(1, day=13)]))
    site.write("jobs/b.jsonl", lines([late]))
    assert runs(site) == 2
    site.write("jobs/c.jsonl", lines(at_hours(1, day=14)))
    project = site.project
    assert "had not ended" not in str(load_source(project, project.sources[0]))


def test_a_child_takes_its_model_from_a_parent_in_the_file_of_the_day_before(site):
    parent = job('/* {"node_id": "model.shop.orders"} */ x', at="2026-07-09 23:59:00", job_id="s", statement_type=None)
    site.configure(FILES).write("jobs/a.jsonl", lines([parent | {"statement_type": "SCRIPT"}]))
    assert runs(site) == 0
    site.write("jobs/b.jsonl", lines([job(parent_job_id="s")]))
    assert runs(site) == 1
    assert stored(site)[0]["dbt_node"] == "model.shop.orders"


def test_a_script_is_not_counted_beside_its_children_even_without_its_type(site):
    rows = [job(job_id="s", statement_type=None), job(parent_job_id="s", statement_type=None)]
    site.configure(FILES).write("jobs/a.jsonl", lines(rows))
    assert runs(site) == 1


def test_without_sql_text_googles_hash_tells_queries_apart(site):
    rows = [job(None, query_info={"query_hashes": {"normalized_literals": digest}}) for digest in "aab"]
    site.configure(FILES).write("jobs/a.jsonl", lines(rows))
    runs(site)
    assert sorted(row["runs"] for row in stored(site)) == [1, 2]


def test_json_lines_a_json_array_and_parquet_give_the_same_rows(site):
    rows = [job("select 'x'", labels={"team": "a"}, tables="yx"), job(error_result={"reason": "stopped"})]
    plain = site.write("plain.jsonl", lines(rows))
    site.write("array.json", json.dumps([row | {"total_bytes_billed": str(row["total_bytes_billed"])} for row in rows]))
    duckdb.sql(f"copy (from read_json('{plain}')) to '{site.folder}/table.parquet'")
    names = {"a": "plain.jsonl", "b": "array.json", "c": "table.parquet"}
    sources = "".join(f'[sources.{name}]\ntype = "bigquery_jobs"\npath = "{file}"\n' for name, file in names.items())
    assert site.configure(f"start_date = 2026-07-01\n{sources}").ingest() == {}
    loads = site.query("select content_hash, row_count from ops.load_ledger")
    assert len(loads) == 3
    assert loads[0] == loads[1] == loads[2]
    assert {(row["owner_label"], row["table_ids"]) for row in stored(site)} >= {("team=a", "acme.d.x,acme.d.y")}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines([job("select 'secret'")] * 2)[:-10], "cut off"),
        (lines([job("select 'secret'", "secret")]), "total_bytes_billed is not a number"),
        (lines([job("select 'secret'", creation_time=None)]), "creation_time has no value"),
        ('{"jobs": [{"jobReference": {"jobId": "1"}}]}', "an answer of the jobs API"),
        ("a,2026-07-10 01:00:00 UTC,QUERY,select 'secret'\n", "Its header has other names, or is missing"),
        ("job_id,creation_time,query,cache_hit\na,2026-07-10,select a,'secret'\n", "row 2: cache_hit is neither"),
        ("job_id,query,creation_time\na,select a,'secret'\n", "row 2: creation_time is not a date"),
        (lines([job(), "select 'secret'"]), "cannot be read at line 2"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_without_its_sql(site, content, cause):
    site.configure(FILES).write("jobs/bad.jsonl", content)
    error = site.ingest()["bigquery_jobs"]
    assert "jobs/bad.jsonl" in error
    assert cause in error
    assert "secret" not in error


@pytest.mark.parametrize("keys", ["", 'projects = ["a"]', 'path = "x"\nprojects = ["a"]\nregions = ["us"]'])
def test_the_source_needs_exactly_one_origin(site, keys):
    with pytest.raises(SettingsError, match="either `projects` and `regions`"):
        _ = site.configure(f"start_date = 2026-07-01\n[sources.bigquery_jobs]\n{keys}").project


def test_a_layout_that_cannot_be_read_is_a_note_and_is_read_once_mended(site):
    site.configure(f'{FILES}layout_path = "layout.jsonl"').write("jobs/a.jsonl", lines(at_hours(1)))
    site.write("layout.jsonl", "{ oops")
    project = site.project
    assert "table layout was not read" in str(load_source(project, project.sources[0]))
    assert len(stored(site)) == 1

    column = {"column_name": "Day", "data_type": "DATE", "is_partitioning_column": "YES"}
    site.write("layout.jsonl", lines([TABLE | column]))
    assert site.ingest() == {}
    assert stored_layouts(site)["acme.d.t"]["partition_column"] == "Day"


@pytest.mark.parametrize(
    ("ids", "count", "recent"),
    [
        ([f"{date(2026, 7, 1) - timedelta(n):%Y%m%d}" for n in range(100)] + ["__NULL__"], 100, 30),
        (["2026060123", "2026060200", "2026070105"], 3, 2),
        (["202605", "202606", "202607"], 3, 2),
        (["0", "1000", "2000"], 3, None),
        ([None], 0, None),
    ],
)
def test_partitions_of_any_unit_give_the_size_of_the_newest_thirty_days(ids, count, recent):
    [table] = summarize([TABLE | {"partition_id": each, "total_logical_bytes": 1} for each in ids], date(2026, 7, 20))
    assert (table["partition_count"], table["total_bytes"], table["recent_bytes"]) == (count, len(ids), recent)


@pytest.mark.parametrize(
    ("one", "two"),
    [("path = 'jobs/*'",) * 2, ("projects = ['a']\nregions = ['us']", "projects = ['a']\nregions = ['region-US']")],
)
def test_a_second_source_of_the_same_jobs_is_refused(site, monkeypatch, one, two):
    monkeypatch.setattr(fetching, "fetch", None)
    jobs = "type = 'bigquery_jobs'\nusd_per_tib ="
    site.configure(f"start_date = 2026-07-01\n[sources.one]\n{jobs} 6\n{one}\n[sources.two]\n{jobs} 5\n{two}")
    assert "sources.one reads the same jobs" in site.ingest(source="two")["two"]
