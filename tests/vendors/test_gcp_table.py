"""The live export, on the emulator. Its `_PARTITIONTIME` always means now, so these tables use a date column."""

import io
import json
import re
from datetime import date, timedelta

import pytest
from google.cloud import bigquery

from billing_assets.core.days import Window
from billing_assets.core.errors import SourceError, WarehouseError
from billing_assets.pipeline.ingest.commit import commit
from billing_assets.pipeline.ingest.ledger import read_state
from billing_assets.pipeline.ingest.load import fetch_context
from billing_assets.vendors.gcp.live import describe
from billing_assets.warehouse.bigquery.reader import BigQueryReader
from tests.connector.exports import as_jsonl, committed, final_days, gcp_row, ingest, june, loaded, raw_count
from tests.warehouse.bigquery.gateway import gateway
from tests.warehouse.bigquery.site import PROJECT, BigQuerySite
from tests.warehouse.bigquery.tools import analyze

pytestmark = pytest.mark.slow

Field = bigquery.SchemaField


def record(name, mode="NULLABLE", /, **leaves):
    return Field(name, "RECORD", mode, fields=[Field(leaf, kind) for leaf, kind in leaves.items()])


# An old standard export: it has no resource, tags, list cost or credit type.
SCHEMA = [
    *(Field(name, "STRING") for name in ("billing_account_id", "currency", "cost_type")),
    *(Field(name, "TIMESTAMP") for name in ("usage_start_time", "usage_end_time", "export_time")),
    *(Field(name, "FLOAT") for name in ("cost", "currency_conversion_rate")),
    record("service", description="STRING"),
    record("project", id="STRING"),
    record("invoice", month="STRING"),
    record("labels", "REPEATED", key="STRING", value="STRING"),
    record("credits", "REPEATED", name="STRING", amount="FLOAT"),
    Field("filed", "DATE"),
]
CREDITED = gcp_row(
    1,
    10,
    credits=[{"name": "a", "amount": -1}, {"name": "b", "amount": -2}],
    labels=[{"key": "app", "value": 'w"eb'}, {"key": "env", "value": "prod"}],
)


class Export:
    def __init__(self, folder, engine, partitioned=True):
        self.site = BigQuerySite(folder)
        self.site.warehouse["engine"] = engine
        self.id = f"{PROJECT}.{self.site.prefix}google.export"
        self.site.configure(f'start_date = 2026-06-01\n[sources.gcp]\ntable = "{self.id}"')
        self.client = self.site.project.bigquery_client
        dataset = bigquery.Dataset(self.id.rpartition(".")[0])
        dataset.location = "US"
        self.client.create_dataset(dataset)
        table = bigquery.Table(self.id, SCHEMA)
        table.time_partitioning = bigquery.TimePartitioning(field="filed") if partitioned else None
        self.client.create_table(table)

    def append(self, *rows, filed_under="export_time"):
        text = as_jsonl(row | {"filed": row[filed_under][:10]} for row in rows).replace(" UTC", "Z")
        config = bigquery.LoadJobConfig(source_format="NEWLINE_DELIMITED_JSON", schema=SCHEMA)
        self.client.load_table_from_file(io.BytesIO(text.encode()), self.id, job_config=config).result()


def test_an_ordinary_run_finds_corrections_however_google_files_them(tmp_path):
    export = Export(tmp_path, "duckdb")
    site = export.site
    export.append(gcp_row(2, 10), gcp_row(4), gcp_row(5), gcp_row(6))
    assert (loaded(site), final_days(site)) == ({2: 10, 3: 0, 4: 1, 5: 1, 6: 1}, {2, 3, 4})
    export.append(gcp_row(2, 2, exported=44), filed_under="usage_start_time")
    assert loaded(site)[2] == 12

    site.now += timedelta(days=100)
    ingest(site)
    rows, sent = raw_count(site), len(site.sent())
    assert not ingest(site).changed_days
    [census] = site.sent()[sent:]
    assert "billed.filed >= date '2026-08-19'" in census.sql
    assert raw_count(site) == rows

    export.append(gcp_row(4, 3, exported=149))
    assert loaded(site)[4] == 4
    export.append(gcp_row(5, 5, exported=149), filed_under="usage_start_time")
    site.now += timedelta(days=7)
    assert loaded(site)[5] == 6

    export.client.query(f"delete from `{export.id}` where filed < date '2026-06-06'").result()
    site.now += timedelta(days=7)
    assert [loaded(site)[day] for day in (2, 4, 5)] == [12, 4, 6]


def test_days_while_the_export_was_switched_off_are_unknown(tmp_path):
    export = Export(tmp_path, "duckdb")
    export.append(gcp_row(1), gcp_row(4), gcp_row(8))
    assert loaded(export.site) == {1: 1, 2: 0, 3: 0, 4: 1, 8: 1}


def test_both_engines_store_the_same_rows_though_google_appends_meanwhile(tmp_path):
    stored = []
    for engine in ("bigquery", "duckdb"):
        export = Export(tmp_path / engine, engine)
        site, project = export.site, export.site.project
        export.append(CREDITED, gcp_row(1, 1500, currency="JPY", currency_conversion_rate=150))
        [source] = project.sources
        with fetch_context(project) as context:
            context.stored[source.raw_tables[0].name] = []
            delivery = source.fetch(project.history, context)
            export.append(gcp_row(1, 99, exported=3))
            with project.warehouse() as warehouse:
                commit(warehouse, project.settings, source, read_state(warehouse, "gcp"), delivery, site.now)
            assert "standard export" in source.probe(context)
        assert site.total("billing_app.billing_snapshots") == 17
        rows = site.rows("billing_raw.gcp_billing_export_raw", "line_id, cost, credit_amount, credits, labels")
        stored.append(sorted(rows, key=lambda row: row["line_id"]))
        assert all(
            export.id not in query.sql or query.sql.lstrip().startswith(("select", "insert")) for query in site.sent()
        )
        site.analyze_sent()
    assert stored[0] == stored[1]
    credited, yen = stored[0]
    assert (credited["cost"], credited["credit_amount"], yen["cost"], yen["labels"]) == (10, -3, 1500, None)
    assert json.loads(credited["labels"]) == {"app": 'w"eb', "env": "prod"}
    assert [credit["amount"] for credit in json.loads(credited["credits"])] == [-1, -2]


def charging(bytes_a_partition, copies):
    """The emulator ignores the cap and sizes no dry run. This does both for a copy, and notes each that is billed."""

    def decide(call):
        if b"as leaves" not in call.body:
            return call.forward()
        job = json.loads(call.body)
        query = job["configuration"]["query"]
        partitions = Window(*map(date.fromisoformat, re.findall(r"filed [<>=]+ date '([\d-]+)'", query["query"])))
        needed = len(partitions) * bytes_a_partition
        if job["configuration"].get("dryRun"):
            sized = {"query": {"totalBytesProcessed": str(needed)}}
            return call.answer(job | {"status": {"state": "DONE"}, "statistics": sized})
        if needed > int(query["maximumBytesBilled"]):
            return call.fail_job("bytesBilledLimitExceeded", "Query exceeded limit for bytes billed.")
        copies.append(partitions)
        return call.forward()

    return decide


@pytest.mark.parametrize("engine", ["bigquery", "duckdb"])
def test_a_first_copy_over_the_byte_cap_is_made_in_parts(tmp_path, engine):
    export, copies = Export(tmp_path, engine), []
    export.append(*(gcp_row(day, day) for day in (1, 2, 3, 5, 6)))
    with gateway(export.site) as server:
        server.decide = charging(8 * 2**30, copies)
        export.site.configure(f'start_date = 2026-06-01\n[sources.gcp]\ntable = "{export.id}"')
        ingest(export.site)
        rows = export.site.rows("billing_raw.gcp_billing_export_raw", "cost")
        assert sorted(row["cost"] for row in rows) == [1, 2, 3, 5, 6]
        assert (export.site.total("billing_app.billing_snapshots"), len(copies)) == (17, 3)


def test_a_census_over_the_byte_cap_is_taken_in_parts_that_add_up(tmp_path, monkeypatch):
    export, query = Export(tmp_path, "duckdb"), BigQueryReader.query
    export.append(gcp_row(1, 10), gcp_row(2), gcp_row(1, 2, exported=44))

    def capped_at_40_days(reader, sql, **parameters):
        if "costed_rows" in sql:
            start, end, *_ = *map(date.fromisoformat, re.findall(r"date '([\d-]+)'", sql)), export.site.now.date()
            if (end - start).days > 40:
                raise WarehouseError("bytesBilledLimitExceeded")
        return query(reader, sql, **parameters)

    monkeypatch.setattr(BigQueryReader, "query", capped_at_40_days)
    assert loaded(export.site) == {1: 12, 2: 1}


def test_moving_between_the_table_and_files_of_it_doubles_nothing(tmp_path):
    export = Export(tmp_path, "duckdb")
    site = export.site
    site.write("in/a.jsonl", as_jsonl([CREDITED, gcp_row(2)]))
    export.append(CREDITED, gcp_row(2))
    ingest(site)
    site.configure('start_date = 2026-06-01\n[sources.gcp]\npath = "in"')
    assert loaded(site) == {1: 7, 2: 1}
    site.configure(f'start_date = 2026-06-01\n[sources.gcp]\ntable = "{export.id}"')
    assert loaded(site) == {1: 7, 2: 1}


def test_a_table_without_partitions_or_a_missing_one_names_the_fix(tmp_path):
    export = Export(tmp_path, "duckdb", partitioned=False)
    export.append(gcp_row(1))
    with pytest.raises(SourceError, match=r"no _PARTITIONTIME.*partition_column"):
        ingest(export.site)
    export.site.configure(f'start_date = 2026-06-01\n[sources.gcp]\ntable = "{export.id}"\npartition_column = "filed"')
    ingest(export.site)
    assert committed(export.site) == {1: 1}
    export.site.configure(f'start_date = 2026-06-01\n[sources.gcp]\ntable = "{export.id}x"')
    with pytest.raises(SourceError, match="does not exist"):
        ingest(export.site)


def test_the_queries_are_valid_on_a_real_detailed_export_and_bound_its_partitions(reference):
    fields = json.loads((reference / "vendors/schemas/gcp_billing_export.json").read_text())
    table = bigquery.Table("p.d.t", [Field.from_api_repr(field) for field in fields])
    table.time_partitioning = bigquery.TimePartitioning()
    export = describe(table, "p.d.t", None)
    catalog = {"p.d.t": [*fields, {"name": "_PARTITIONTIME", "type": "TIMESTAMP"}]}
    census, rows = export.census(june(1)), export.rows([june(2)], Window(june(1), june(4)), None)
    assert analyze(census, catalog)["amount"] == analyze(rows, catalog)["credit_amount"] == "NUMERIC"
    assert all("_PARTITIONTIME >= timestamp '2026-06-01'" in sql for sql in (census, rows))
    assert "cast(null as" not in rows.replace("cast(null as string) as file", "")


def test_a_retired_source_s_last_days_become_final_without_later_rows(tmp_path):
    export = Export(tmp_path, "duckdb")
    site = export.site
    export.append(gcp_row(4), gcp_row(5), gcp_row(6))
    ingest(site.configure(f'start_date = 2026-06-01\n[sources.gcp]\ntable = "{export.id}"\nuntil = {june(6)}'))
    assert final_days(site) == {4, 5, 6}
