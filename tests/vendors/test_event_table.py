"""The events table on the emulator, with every statement type-checked as GoogleSQL."""

import io
from datetime import timedelta

import pytest
from google.cloud import bigquery
from google.cloud.bigquery import SchemaField as Field

from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError
from billing_assets.pipeline.ingest.load import fetch_context
from billing_assets.vendors.events.counts import EventColumns
from billing_assets.vendors.events.table_sql import TableSql
from tests.analysis.attribution.scenario import jsonl, june, known_days, stored_events
from tests.warehouse.bigquery.site import PROJECT, BigQuerySite
from tests.warehouse.bigquery.tools import analyze

SCHEMA = [
    Field("at", "TIMESTAMP"),
    Field("received", "DATE"),
    Field("event_type", "STRING"),
    Field("user_id", "INT64"),
    Field("props", "STRING"),
]
WIDE = [
    *SCHEMA,
    Field("local", "DATETIME"),
    Field("micros", "INT64"),
    Field("body", "JSON"),
    Field("context", "RECORD", fields=[Field("App", "STRING"), Field("extra", "JSON")]),
    Field("params", "RECORD", "REPEATED", fields=[Field("key", "STRING")]),
]


class EventsSite(BigQuerySite):
    """A laptop's DuckDB that reads the table."""

    def __init__(self, folder):
        super().__init__(folder)
        self.warehouse["engine"] = "duckdb"
        self.table = f"{PROJECT}.{self.prefix}analytics.events"
        self.use(f"table = '{self.table}'\nlate_days = 10")
        self.client = self.project.bigquery_client
        self.client.create_dataset(f"{self.prefix}analytics")
        table = bigquery.Table(self.table, SCHEMA)
        table.time_partitioning = bigquery.TimePartitioning(field="received")
        self.client.create_table(table)

    def use(self, origin):
        columns = "columns = { event_timestamp = 'at', merchant_id = 'props.shop.id' }"
        self.configure(f"start_date = 2026-06-01\n[events]\n{origin}\n{columns}")

    def add(self, *days, late=0):
        lines = io.BytesIO(jsonl(row(day, late) for day in days).encode())
        config = bigquery.LoadJobConfig(source_format="NEWLINE_DELIMITED_JSON", write_disposition="WRITE_APPEND")
        self.client.load_table_from_file(lines, self.table, job_config=config).result()

    def fetch(self, window=None):
        """Returns the statements that it took."""
        before = len(self.sent())
        assert self.ingest(window) == {}
        return [query.sql for query in self.sent()[before:]]


def row(day, late=0):
    times = {"at": f"{june(day)}T03:00:00Z", "received": str(june(day + late))}
    return times | {"event_type": "x", "user_id": 7, "props": '{"shop": {"id": "m1"}}'}


@pytest.fixture
def site(tmp_path):
    site = EventsSite(tmp_path)
    site.add(20, 20, 42, 45)
    return site


@pytest.mark.slow
def test_a_table_is_counted_in_place_and_proves_only_the_days_between_its_events(site):
    [sql] = site.fetch()
    assert "events.`received` >= date '2026-05-31'" in sql
    assert stored_events(site, "usage_date, merchant_id, user_id, app")[june(20), "m1", "7", None] == 2
    assert known_days(site) == set(Window.inclusive(june(20), june(45)))
    with fetch_context(site.project) as context:
        assert site.project.sources[0].probe(context) == "0 events since yesterday"
    site.analyze_sent()


@pytest.mark.slow
def test_an_ordinary_run_reads_recent_timestamps_and_counts_again_only_a_day_with_late_events(site):
    site.fetch()
    [totals] = site.fetch()
    assert "props" not in totals
    assert "events.`received` >= date '2026-07-09'" in totals

    site.add(42, 20, late=5)
    site.now += timedelta(hours=8)
    _, counts = site.fetch()
    assert "events.`at` >= timestamp '2026-07-12' and events.`at` < timestamp '2026-07-13'" in counts
    assert stored_events(site) == {june(20): 2, june(42): 2, june(45): 1}

    site.fetch(Window.month_of(june(1)))
    assert stored_events(site)[june(20)] == 3
    site.analyze_sent()


@pytest.mark.slow
def test_expired_partitions_keep_their_events(site):
    site.fetch()
    site.client.query(f"delete from `{site.table}` where received < '2026-07-01'").result()
    site.fetch(site.project.history)
    assert stored_events(site)[june(20)] == 2


@pytest.mark.slow
def test_moving_between_files_and_a_table_counts_nothing_twice(site):
    site.write("old.jsonl", jsonl([row(45)]))
    for origin in ("path = 'old.jsonl'", f"table = '{site.table}'", "path = 'old.jsonl'"):
        site.use(origin)
        site.fetch()
        assert stored_events(site)[june(45)] == 1


@pytest.mark.slow
def test_a_table_that_does_not_exist_is_named(site):
    site.use(f"table = '{site.table}_typo'")
    assert "events_typo" in site.ingest()["events"]


def wide_sql(columns, partitioning=None, partition_column=None):
    table = bigquery.Table("p.d.t", WIDE)
    table.time_partitioning = partitioning
    mapping = EventColumns(**{"event_timestamp": "at"} | columns)
    return TableSql("p.d.t", table, mapping, partition_column, 10).counts([june(5), june(6)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "partitioning", "given", "bound"),
    [
        ({}, {"field": "at"}, None, "events.`at` < timestamp '2026-06-07'"),
        ({"event_timestamp": "local"}, {"field": "local"}, None, "events.`local` >= datetime '2026-06-05'"),
        ({"event_timestamp": "received"}, {"field": "received"}, None, "events.`received` >= date '2026-06-05'"),
        ({"event_timestamp": "micros", "app": "context.app"}, {}, None, "_PARTITIONTIME < timestamp '2026-06-17'"),
        ({"app": "context.extra.it's"}, {"type_": "MONTH"}, None, "_PARTITIONTIME >= timestamp '2026-06-01'"),
        ({"event_timestamp": "body.at", "app": "body"}, None, "received", "events.`received` >= date '2026-06-04'"),
    ],
)
def test_each_kind_of_table_is_bounded_on_its_own_partition_column(columns, partitioning, given, bound):
    sql = wide_sql(columns, None if partitioning is None else bigquery.TimePartitioning(**partitioning), given)
    assert bound in sql
    types = analyze(sql, {"p.d.t": [*WIDE, Field("_PARTITIONTIME", "TIMESTAMP")]})
    assert list(types.values()) == ["DATE", "STRING", "STRING", "STRING", "STRING", "INT64"]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"app": "prop.app"}, "events.columns.app: .* does not exist. Did you mean `props`"),
        ({"app": "params.key"}, "not a single value"),
        ({"app": "context"}, "not a single value"),
        ({"app": "micros.x"}, "holds no JSON"),
        ({"app": 'props.a"b'}, "double quote"),
    ],
)
def test_a_wrong_mapping_is_refused_before_any_query(columns, cause):
    with pytest.raises(SourceError, match=cause):
        wide_sql(columns)
