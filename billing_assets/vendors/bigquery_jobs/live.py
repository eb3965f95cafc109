"""Reading INFORMATION_SCHEMA. Jobs are counted inside BigQuery, so no literal ever leaves it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from billing_assets.connector.delivery import Delivery
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window, runs_of
from billing_assets.core.errors import SourceError, WarehouseError
from billing_assets.vendors.bigquery_jobs import BigQueryJobs
from billing_assets.vendors.bigquery_jobs.places import ReadPlan
from billing_assets.vendors.bigquery_jobs.rollup import UNFINISHED, finished, job_columns, rollup_sql
from billing_assets.vendors.bigquery_jobs.snapshots import RUN_LIST, RUN_SCHEMA, runs_batch
from billing_assets.vendors.bigquery_jobs.stored import fullest_hours, stored_runs
from billing_assets.warehouse.bigquery.byte_cap import is_over_byte_cap, under_byte_cap
from billing_assets.warehouse.dialect import BIGQUERY, within
from billing_assets.warehouse.interface import Row

if TYPE_CHECKING:
    from billing_assets.warehouse.bigquery.reader import BigQueryReader

# Each dataset costs three reads of 10 MiB a day.
MOST_TABLES, MOST_DATASETS = 50, 10
# Months of a busy project's SQL are too much for one query.
_SLICE_DAYS = 7


def jobs_sql(project: str, region: str, window: Window, owner_labels: Sequence[str]) -> str:
    jobs = (
        f"select {job_columns(BIGQUERY, owner_labels)}, '{region}' as region, cast(null as string) as query_hash "
        f"from {_jobs_created(project, region, window.reaching_back(1))}"
    )
    return f"select {RUN_LIST} from ({rollup_sql(BIGQUERY, jobs, window)}) as counted_runs"


def read_runs(source: BigQueryJobs, plan: ReadPlan, context: FetchContext, reader: FileReader) -> str:
    """A paid query for each project, region and slice of days. Returns a DuckDB query over what they gave."""

    def read(project: str, region: str, bigquery: "BigQueryReader", window: Window) -> str:
        batches = bigquery.batches(jobs_sql(project, region, window, source.owner_labels))
        return f"select {RUN_LIST} from {reader.keep_batches(batches, RUN_SCHEMA)}"

    parts = []
    for (project, region), days in plan.days.items():
        with _explained(project, region):
            read_here = partial(read, project, region, context.bigquery(project, region))
            for window in runs_of(days):
                parts += under_byte_cap(window, read_here, _SLICE_DAYS)
    return reader.union(parts)


def delivery(source: BigQueryJobs, plan: ReadPlan, runs: str, context: FetchContext, reader: FileReader) -> Delivery:
    unfinished = reader.query(f"select distinct usage_date from ({runs}) where charge = '{UNFINISHED}'")
    open_days = {row["usage_date"] for row in unfinished}
    days = sorted({day for days in plan.days.values() for day in days})
    is_final = {day: source.is_final(day, context.now) and day not in open_days for day in days}
    runs = finished(runs)
    if plan.shared:
        runs = _with_other_places(runs, stored_runs(source, plan.shared, context, reader), plan)
    return Delivery([runs_batch(reader, runs, is_final)], plan.memo, plan.notes)


def _with_other_places(runs: str, stored: str, plan: ReadPlan) -> str:
    """Runs that came from files have no region, so they stay only in hours that would otherwise lose jobs."""
    is_read = " or ".join(
        f"project_id = '{project}' and region = '{region}' and {within('usage_date', window)}"
        for (project, region), days in plan.days.items()
        for window in runs_of(days)
    )
    others = f"select {RUN_LIST} {stored} where region is not null and not ({is_read})"
    # A file that names no project may hold the very jobs that were just read.
    return fullest_hours(f"from (({runs}) union all ({others}))", f"{stored} where project_id != ''")


def probe(source: BigQueryJobs, context: FetchContext) -> str:
    found = []
    for project, region in source.places:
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
        cause = str(error).splitlines()[0]
        if not is_over_byte_cap(cause):
            roles = "roles/bigquery.resourceViewer and roles/bigquery.jobUser"
            cause = f"Check both names, and that the account has {roles} there. {cause}"
        raise SourceError(f"cannot read the jobs of {project} in {region}. {cause}") from error
