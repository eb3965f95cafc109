"""These queries skip our parser, so what stops them is DuckDB and its process."""

import socket
import sys

import pytest

from billing_assets.core.errors import NothingBuiltError
from billing_assets.warehouse.ad_hoc import duckdb_process, on_duckdb
from billing_assets.warehouse.ad_hoc.result import QueryError, TooLargeError, TooSlowError
from billing_assets.warehouse.duckdb.published import DamagedCopyError, published_folder, read_index

TABLE = "ops.format_version"


@pytest.fixture
def settings(site):
    site.configure('start_date = 2026-07-01\nwarehouse.memory_limit = "200MB"').write(".env", "TOKEN=hunter2hunter2")
    with site.project.warehouse():
        return site.project.settings


def run(settings, query):
    return on_duckdb.run(settings, query, {TABLE: "true"}, 10)


def file_of(settings, table):
    [name] = read_index(published_folder(settings)).tables[table].values()
    return published_folder(settings) / name


def test_nothing_is_written_not_even_the_file_that_may_be_read(settings, site):
    def contents():
        return {file: file.read_bytes() for file in site.folder.rglob("*") if file.is_file()}

    before = contents()
    copy = f"copy (select 1) to '{file_of(settings, TABLE)}' (format csv, use_tmp_file false)"
    nested = f"with done as ({copy}) select * from done"
    serialized = f"from json_execute_serialized_sql(json_serialize_sql($${nested}$$))"
    for query in (copy, nested, serialized, f"select 1; {copy}", "set enable_external_access = true"):
        with pytest.raises(QueryError, match=r"SELECT|cannot be read"):
            run(settings, query)
    assert contents() == before
    assert run(settings, f"select count(*) from {TABLE}").rows == [(1,)]


def test_duckdb_itself_refuses_other_files_the_network_and_new_settings(settings, site, monkeypatch):
    """Even without the look at the parsed query."""
    requests = []
    monkeypatch.setattr(on_duckdb, "_in_own_process", lambda request, limit: requests.append(request))
    monkeypatch.setattr(duckdb_process, "check", lambda connection, sql: None)
    run(settings, "")
    with socket.create_server(("127.0.0.1", 0)) as server:
        files = [site.folder / ".env", site.file, settings.duckdb_path, file_of(settings, "ops.incidents")]
        for query in (
            *(f"from read_blob('{file}')" for file in files),
            f"from glob('{site.folder}/*')",
            f"from read_csv('http://127.0.0.1:{server.getsockname()[1]}/a.csv')",
            f"attach '{settings.duckdb_path}'",
            "set enable_external_access = true",
        ):
            kind, said = duckdb_process.answer(requests[0] | {"sql": query})
            assert kind == "error", query
            assert "disabled by configuration" in said or "has been locked" in said, said
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_query_does_not_see_our_environment(settings, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://user:hunter2@127.0.0.1:1")
    assert run(settings, "select current_setting('http_proxy')").rows == [("",)]


def test_a_query_that_duckdb_cannot_interrupt_is_stopped(settings, monkeypatch):
    monkeypatch.setattr(on_duckdb, "SECONDS", 0.5)
    with pytest.raises(TooSlowError, match=r"0\.5 seconds"):
        run(settings, "select sleep_ms(600000)")


def test_memory_is_limited(settings):
    with pytest.raises(QueryError, match=r"warehouse.memory_limit` \(200MB\)"):
        run(settings, "select len(list(i)) from range(1000000000) as t(i)")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_memory_that_duckdb_does_not_count_is_limited_too(settings):
    with pytest.raises(QueryError, match="memory_limit"):
        run(settings, "select length(repeat('x', 3000000000))")


def test_a_result_is_limited_in_bytes(settings, monkeypatch):
    monkeypatch.setattr(on_duckdb, "MOST_BYTES", 1000)
    with pytest.raises(TooLargeError):
        run(settings, "select repeat('x', 2000)")


def test_a_missing_table_and_a_damaged_copy_are_not_blamed_on_the_query(settings):
    with pytest.raises(NothingBuiltError, match="daily_cost_by_vendor has not been built"):
        on_duckdb.run(settings, "select 1", {"billing_marts.daily_cost_by_vendor": "true"}, 10)
    file_of(settings, TABLE).write_text("damaged")
    with pytest.raises(DamagedCopyError):
        run(settings, f"from {TABLE}")
