"""Reading rows that were exported from INFORMATION_SCHEMA. Exports may overlap: a job counts once."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from uuid import uuid4

from billing_assets.connector.delivery import Batch, Delivery
from billing_assets.connector.files.columns import Column, Kind
from billing_assets.connector.files.listing import DataFile, find_files, no_files
from billing_assets.connector.files.memory import FileMemory
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import DAY, Window
from billing_assets.core.errors import SourceError
from billing_assets.vendors.bigquery_jobs import BigQueryJobs
from billing_assets.vendors.bigquery_jobs.rollup import UNFINISHED, finished, job_columns, rollup_sql
from billing_assets.vendors.bigquery_jobs.snapshots import runs_batch
from billing_assets.vendors.bigquery_jobs.stored import fullest_hours, stored_runs
from billing_assets.vendors.bigquery_jobs.tables import RUNS
from billing_assets.warehouse.dialect import DUCKDB
from billing_assets.warehouse.interface import Row


def _columns(required: Sequence[str], kinds: Mapping[Kind, str]) -> dict[str, Column]:
    return {name: Column(kind, name, required=name in required) for kind in kinds for name in kinds[kind].split()}


_JOB = _columns(
    ("job_id", "creation_time"),
    {
        "string": "project_id job_id parent_job_id user_email state job_type statement_type reservation_id query",
        "timestamp": "creation_time",
        "int64": "total_bytes_billed total_bytes_processed total_slot_ms",
        "bool": "cache_hit",
        "json": "referenced_tables",
        "labels": "labels",
    },
) | {
    "error_reason": Column("string", "error_result.reason"),
    "query_hash": Column("string", "query_info.query_hashes.normalized_literals"),
}
_LAYOUT = _columns(
    ("table_catalog", "table_schema", "table_name"),
    {
        "string": "table_catalog table_schema table_name column_name data_type is_partitioning_column "
        "option_name option_value partition_id",
        "int64": "clustering_ordinal_position total_logical_bytes",
    },
)
_READING_KEYS = {"owner_labels", "date_order", "decimal_mark"}

Unfinished = Mapping[str, list[str]]
"""The jobs that were last seen queued or running, by the ISO date on which they were created."""


def read_runs(source: BigQueryJobs, path: str, window: Window, context: FetchContext, reader: FileReader) -> Delivery:
    files = find_files(context, path)
    if not files and not context.stored[RUNS.name]:
        raise no_files(context.settings, path)
    memory = FileMemory(context.memo, files, window, source.model_dump(include=_READING_KEYS))
    parts, days = [], set[date]()
    for file in memory.unread():
        parts.append(_read_jobs(source, file, reader))
        [span] = reader.query(f"select min(creation_time) as first, max(creation_time) as last from {parts[-1]}")
        held = list(Window.inclusive(span["first"].date(), span["last"].date())) if span["last"] else []
        memory.record(file, held, {"newest": span["last"].replace(tzinfo=UTC).isoformat()} if held else {})
        days |= {day for day in held if day in window}
    # A file's date says when it was copied, not how far it reaches.
    times = [datetime.fromisoformat(seen.facts["newest"]) for seen in memory.now.values() if seen.facts]
    reach = min(max(times, default=datetime.min.replace(tzinfo=UTC)), context.now)

    stored = context.stored[RUNS.name]
    unfinished: Unfinished = context.memo.get("unfinished", {})
    runs = None
    if days:
        parts += [_read_jobs(source, file, reader) for file in memory.holding(days | {day - DAY for day in days})]
        jobs = _each_job_once(parts, reader)
        unfinished = _still_unfinished(unfinished, jobs, days, reader)
        runs = finished(rollup_sql(DUCKDB, jobs, Window.spanning(days)))
        if known := [part.usage_date for part in stored if part.usage_date in days and part.row_count]:
            runs = fullest_hours(f"from ({runs})", stored_runs(source, known, context, reader))

    def is_final(day: date) -> bool:
        return source.is_final(day, reach) and str(day) not in unfinished

    batch = runs_batch(reader, runs, {day: is_final(day) for day in sorted(days)}) if runs else Batch(RUNS, [], [])
    waiting = [part for part in stored if part.usage_date not in days and not part.is_final]
    settled = [replace(part, is_final=True) for part in waiting if is_final(part.usage_date)]
    overdue = [day for day in sorted(unfinished) if source.is_final(date.fromisoformat(day), reach)]
    return Delivery(
        [replace(batch, slices=[*batch.slices, *settled])],
        {**memory.memo(), "unfinished": unfinished},
        [f"jobs of {', '.join(overdue)} had not ended when exported. Export those days again"] if overdue else [],
    )


def read_layout_rows(files: Sequence[DataFile], path: str, reader: FileReader) -> list[Row]:
    """Oldest file first, so that a newer row replaces it."""
    if not files:
        raise SourceError(f"no file matches `{path}`. Correct `layout_path`, or put files there.")
    what = "an export of INFORMATION_SCHEMA.COLUMNS, TABLE_OPTIONS or PARTITIONS"
    ordered = sorted(files, key=lambda file: file.modified)
    return [row for file in ordered for row in reader.query(reader.read(file, _LAYOUT, what), file)]


def stamp_of(files: Sequence[DataFile]) -> str:
    return hashlib.sha256(str([(file.name, file.stamp) for file in files]).encode()).hexdigest()[:16]


def probe(path: str, context: FetchContext) -> str:
    files = find_files(context, path)
    if not files:
        raise no_files(context.settings, path)
    min(files, key=lambda file: file.size).fetch()  # a bucket may let us list it and not read it
    return f"{len(files):,} files, the newest from {max(file.modified for file in files):%Y-%m-%d}"


def _read_jobs(source: BigQueryJobs, file: DataFile, reader: FileReader) -> str:
    rows = reader.read(file, _JOB, "an export of INFORMATION_SCHEMA.JOBS", _recognize)
    shaped_as_jobs = (
        f"select * replace (coalesce(project_id, '') as project_id), {{'reason': error_reason}} as error_result "
        f"from ({rows})"
    )
    columns = f"{job_columns(DUCKDB, source.owner_labels)}, cast(null as varchar) as region, query_hash"
    table = f"jobs_{uuid4().hex}"
    reader.query(f"create table {table} as select {columns} from ({shaped_as_jobs})", file)
    file.release()
    return table


def _recognize(names: Sequence[str]) -> str | None:
    if "jobReference" in names:
        return "an answer of the jobs API. Export rows of INFORMATION_SCHEMA.JOBS instead."
    return None


def _each_job_once(parts: Sequence[str], reader: FileReader) -> str:
    """The finished row wins over one exported while the job ran. Looking for repeats is cheaper than removing them."""
    jobs = " union all ".join(f"from {part}" for part in parts)
    [row] = reader.query(f"select count(*) - count(distinct hash(project_id, job_id)) as repeats from ({jobs})")
    if row["repeats"]:
        order = f"charge = '{UNFINISHED}', bytes_billed desc nulls last"
        jobs = f"from ({jobs}) qualify row_number() over (partition by project_id, job_id order by {order}) = 1"
        jobs = f"from {reader.keep(jobs)}"
    # An export without statement_type must not count a script beside its children.
    is_parent = f"job_id in (select parent_job_id from ({jobs}) where parent_job_id is not null)"
    return f"select * replace (if({is_parent}, 'SCRIPT', statement_type) as statement_type) from ({jobs})"


def _still_unfinished(before: Unfinished, jobs: str, days: set[date], reader: FileReader) -> Unfinished:
    """A job is waited for until some file shows its end, even if the file that showed it running is gone."""
    name = "concat(project_id, ':', job_id)"
    waiting = {job: day for day, names in before.items() for job in names}
    for row in reader.query(
        f"select {name} as job, cast(creation_time as date) as day, charge from ({jobs}) "
        f"where is_query and (charge = '{UNFINISHED}' and statement_type is distinct from 'SCRIPT' "
        f"or {name} in (select unnest([{', '.join(map(DUCKDB.text, waiting))}]::varchar[])))"
    ):
        # Only for these days has every file been read.
        if row["day"] in days:
            if row["charge"] == UNFINISHED:
                waiting[row["job"]] = str(row["day"])
            else:
                del waiting[row["job"]]
    by_day = defaultdict(list)
    for job, day in sorted(waiting.items()):
        by_day[day].append(job)
    return by_day
