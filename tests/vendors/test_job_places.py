"""Projects and regions that come and go. BigQuery is replaced by one counted run a day in each place."""

from collections import Counter
from datetime import date
from types import SimpleNamespace

import pyarrow as pa
import pytest

from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window
from billing_assets.pipeline.ingest.load import load_source
from billing_assets.vendors.bigquery_jobs import live
from billing_assets.vendors.bigquery_jobs.snapshots import RUN_SCHEMA
from tests.analysis.query_costs.jobs import FILES, job, lines, stored

RUN = {"run_hour": 8, "query_id": "q", "table_ids": "", "charge": "on_demand", "runs": 1}


@pytest.fixture
def read(site, monkeypatch):
    """Loads the given places, and returns how many days of each were paid for."""
    paid = Counter()

    def batches(asked):
        project, region, window, _ = asked
        paid[f"{project}.{region}"] += len(window)
        rows = [RUN | {"usage_date": day, "project_id": project, "region": region} for day in window]
        return pa.Table.from_pylist(rows, RUN_SCHEMA).to_batches()

    monkeypatch.setattr(live, "jobs_sql", lambda *asked: asked)
    monkeypatch.setattr(FetchContext, "bigquery", lambda *_: SimpleNamespace(batches=batches))

    def read(projects, regions="us", window=None):
        paid.clear()
        site.configure(FILES.replace('path = "jobs/*"', f"projects = {projects.split()}\nregions = {regions.split()}"))
        assert site.ingest(window) == {}
        return dict(paid)

    return read


def runs(site):
    return Counter(f"{row['project_id']}.{row['region']}" for row in stored(site) for _ in range(row["runs"]))


def test_a_place_that_is_added_gets_its_history_once_and_no_other_is_paid_for_again(site, read, monkeypatch):
    read("a")
    assert read("a b", window=Window.ending(date(2026, 7, 5), 1)) == {"a.us": 1, "b.us": 1}
    assert read("a b") == {"a.us": 1, "b.us": 20}
    assert read("a b", "us eu") == {"a.us": 1, "b.us": 1, "a.eu": 20, "b.eu": 20}
    monkeypatch.setattr(live, "stored_runs", None)
    assert set(read("a b", "us eu").values()) == {1}
    assert runs(site) == {"a.us": 20, "b.us": 20, "a.eu": 20, "b.eu": 20}


def test_a_place_that_is_removed_keeps_its_jobs_and_catches_up_when_it_is_back(site, read, monkeypatch):
    read("a b", "us eu")
    read("a")
    site.now += 2 * DAY
    read("a")
    read("a", window=site.project.history)
    assert runs(site) == {"a.us": 22, "b.us": 20, "a.eu": 20, "b.eu": 20}
    read("a b")
    assert runs(site) == {"a.us": 22, "b.us": 22, "a.eu": 20, "b.eu": 20}
    site.now += DAY
    read("a b")
    monkeypatch.setattr(live, "stored_runs", None)
    read("a b")


def test_history_with_no_record_of_its_places_is_not_paid_for_again(site, read):
    read("a b")
    with site.project.warehouse() as warehouse:
        warehouse.query("update ops.source_memos set memo = '{}'")
    assert read("a b") == {"a.us": 1, "b.us": 1}


def test_going_from_files_to_live_reads_loses_no_job_and_counts_none_twice(site, read):
    jobs = [job(project_id=name) for name in ("a", "gone", None)]
    site.configure(FILES).write("jobs/a.jsonl", lines([*jobs, job(project_id="a", at="2026-07-19 08:00:00")]))
    assert site.ingest() == {}
    read("a b")
    assert runs(site) == {"a.us": 20, "b.us": 20, "gone.None": 1}


def test_days_that_bigquery_no_longer_has_for_an_added_project_are_named(site, read):
    read("a")
    site.now += 165 * DAY
    project = site.configure(FILES.replace('path = "jobs/*"', "projects = ['a', 'b']\nregions = ['us']")).project
    assert "no longer has the jobs of b (us) up to 2026-07-05" in str(load_source(project, project.sources[0]))
