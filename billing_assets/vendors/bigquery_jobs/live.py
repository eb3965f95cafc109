"""Reading INFORMATION_SCHEMA. Jobs are counted inside BigQuery, so no literal ever leaves it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, product

from billing_assets.errors import SourceError, WarehouseError
from billing_assets.files.reader import FileReader
from billing_assets.vendors.bigquery_jobs import BigQueryJobs
from billing_assets.vendors.bigquery_jobs.rollup import job_columns, rollup_sql
from billing_assets.vendors.bigquery_jobs.snapshots import RUN_LIST, RUN_SCHEMA
from billing_assets.vendors.source import FetchContext
from billing_assets.warehouse.dialect import BIGQUERY
from billing_assets.warehouse.interface import Row
from billing_assets.window import Window

# Each dataset costs three reads of 10 MiB a day.
MOST_TABLES, MOST_DATASETS = 50, 10


def jobs_sql(project: str, region: str, window: Window, owner_labels: Sequence[str]) -> str:
    jobs = (
        f"select {job_columns(BIGQUERY, owner_labels)}, '{region}' as region, cast(null as string) as query_hash "
        f"from {_jobs_created(project, region, window.reaching_back(1))}"
    )
    return f"select {RUN_LIST} from ({rollup_sql(BIGQUERY, jobs, window)}) as counted_runs"


def read_runs(source: BigQueryJobs, window: Window, context: FetchContext, reader: FileReader) -> str:
    """One paid query for each project and region. Returns a DuckDB query over what they gave."""
    parts = []
    for project, region in _places(source):
        with _explained(project, region):
            batches = context.bigquery(project, region).batches(jobs_sql(project, region, window, source.owner_labels))
            parts.append(f"select {RUN_LIST} from {reader.keep_batches(batches, RUN_SCHEMA)}")
    return " union all ".join(parts)


def probe(source: BigQueryJobs, context: FetchContext) -> str:
    found = []
    for project, region in _places(source):
        with _explained(project, region):
            jobs = _jobs_created(project, region, Window.ending(context.today, 7))
            [row] = context.bigquery(project, region).query(f"select count(*) as jobs from {jobs}")
        found.append(f"{row['jobs']:,} jobs in {project} ({region})")
    return f"{', '.join(found)} in the last 7 days"


def costliest_tables(reader: FileReader, runs: str) -> list[str]:
    """Without BigQuery's hidden datasets of cached results, and its own views."""
    rows = reader.query(
        rf"""
        select table_id from (select unnest(string_split(table_ids, ',')) as table_id, bytes_billed from ({runs}))
        where regexp_full_match(table_id, '[a-z0-9.:-]+\.[A-Za-z0-9]\w*\.[^.]+')
            and not contains(table_id, 'INFORMATION_SCHEMA')
        group by table_id having sum(bytes_billed) > 0 order by sum(bytes_billed) desc, table_id limit {MOST_TABLES}
        """
    )
    return [row["table_id"] for row in rows]


def read_layout_rows(source: BigQueryJobs, context: FetchContext, tables: Sequence[str]) -> tuple[list[Row], list[str]]:
    """Rows of the three views, and what could not be read. Each view needs other permissions."""
    datasets: dict[tuple[str, str], list[str]] = defaultdict(list)
    for project, dataset, name in (table.rsplit(".", 2) for table in tables):
        datasets[project, dataset].append(name)
    rows, problems = [], []
    for (project, dataset), names in islice(datasets.items(), MOST_DATASETS):
        for view, sql in layout_sql(project, dataset, names).items():
            try:
                rows += context.bigquery(source.projects[0]).query(sql)
            except WarehouseError as error:
                problems.append(f"{view} of {project}.{dataset}: {str(error).splitlines()[0]}")
                if view == "COLUMNS":
                    break
    return rows, problems


def layout_sql(project: str, dataset: str, names: Sequence[str]) -> dict[str, str]:
    columns = {
        "COLUMNS": "column_name, data_type, is_partitioning_column, clustering_ordinal_position",
        "TABLE_OPTIONS": "option_name, option_value",
        "PARTITIONS": "partition_id, total_logical_bytes",
    }
    return {
        view: f"select table_catalog, table_schema, table_name, {wanted} "
        f"from `{project}`.`{dataset}`.INFORMATION_SCHEMA.{view} "
        f"where table_name in ({', '.join(map(BIGQUERY.text, names))})"
        for view, wanted in columns.items()
    }


def _places(source: BigQueryJobs) -> list[tuple[str, str]]:
    return sorted(set(product(source.projects, (region.removeprefix("region-") for region in source.regions))))


def _jobs_created(project: str, region: str, window: Window) -> str:
    return (
        f"`{project}`.`region-{region}`.INFORMATION_SCHEMA.JOBS "
        f"where creation_time >= timestamp '{window.start}' and creation_time < timestamp '{window.end}'"
    )


@contextmanager
def _explained(project: str, region: str) -> Iterator[None]:
    try:
        yield
    except WarehouseError as error:
        raise SourceError(
            f"cannot read the jobs of {project} in {region}. Check both names, and that the account has "
            f"roles/bigquery.resourceViewer and roles/bigquery.user there. {str(error).splitlines()[0]}"
        ) from error
