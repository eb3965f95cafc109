"""From rows of INFORMATION_SCHEMA.JOBS to counted runs, in SQL that BigQuery and DuckDB both run."""

from collections.abc import Sequence

from billing_assets.core.days import Window
from billing_assets.vendors.bigquery_jobs import shapes
from billing_assets.warehouse.bigquery.byte_cap import QUERY_LABELS
from billing_assets.warehouse.dialect import Dialect, within

OWN_QUERIES = QUERY_LABELS["app"]
"""The query id and the owner of everything that this system runs."""

UNFINISHED = "unfinished"
"""The charge of a job that is queued or running. Such runs keep their day open, and are not stored."""

_KEYS = "usage_date, run_hour, project_id, region, statement_type, user_email, dbt_node, owner_label, charge"
_SUMS = ", ".join(f"cast(sum({name}) as int64) as {name}" for name in ("bytes_billed", "bytes_processed", "slot_ms"))


def job_columns(dialect: Dialect, owner_labels: Sequence[str]) -> str:
    """A select list over JOBS with one flat row per job: nothing is unnested into the rows, and no literal is left."""
    owners = [f"'{key}=' || nullif({_label(dialect, key)}, '')" for key in owner_labels]
    return f"""
        project_id, job_id, parent_job_id, user_email, creation_time, statement_type,
        coalesce(job_type, 'QUERY') = 'QUERY' as is_query,
        case
            when state != 'DONE' then '{UNFINISHED}'
            when error_result.reason != 'stopped' then 'failed'
            when cache_hit then 'cached'
            when reservation_id not in ('', 'default-pipeline') then 'reserved'
            when total_bytes_billed is null then 'unknown'
            else 'on_demand'
        end as charge,
        error_result.reason is null or (error_result.reason = 'stopped' and total_bytes_billed > 0) as was_accepted,
        total_bytes_billed as bytes_billed, total_bytes_processed as bytes_processed, total_slot_ms as slot_ms,
        {_table_ids(dialect)} as table_ids,
        {_label(dialect, "app")} = '{OWN_QUERIES}' as is_own,
        coalesce({", ".join([*owners, "cast(null as string)"])}) as owner_label,
        {_label(dialect, "node_id")} as label_node,
        {shapes.dbt_node(dialect, "query")} as comment_node,
        {shapes.marked(dialect, "query")} as marked_text
    """


def rollup_sql(dialect: Dialect, jobs: str, window: Window) -> str:
    """`jobs` selects `job_columns`, `region` and `query_hash`, from the day before the window on.

    A script's own row repeats its children's totals, so it only lends them its owner. The text of a job that
    BigQuery refused is never kept: a stray quote in it would turn its literals inside out. To save space, a shape
    carries its text only in its first hour of each day.
    """
    return f"""
        with jobs as ({jobs}),
        scripts as (
            select
                project_id, job_id, max(is_own) as is_own, max(owner_label) as owner_label,
                max(label_node) as label_node, max(comment_node) as comment_node
            from jobs where statement_type = 'SCRIPT' group by project_id, job_id
        ),
        owned as (
            select
                cast(jobs.creation_time as date) as usage_date, extract(hour from jobs.creation_time) as run_hour,
                jobs.project_id, jobs.region, jobs.statement_type, jobs.user_email, jobs.charge, jobs.was_accepted,
                coalesce(jobs.comment_node, scripts.comment_node, jobs.label_node, scripts.label_node) as dbt_node,
                coalesce(jobs.owner_label, scripts.owner_label) as owner_label,
                coalesce(jobs.is_own or scripts.is_own, false) as is_own,
                jobs.table_ids, coalesce(jobs.marked_text, '') as marked_text,
                if(jobs.marked_text != '', '', coalesce(jobs.query_hash, jobs.statement_type, '')) as stand_in,
                jobs.bytes_billed, jobs.bytes_processed, jobs.slot_ms
            from jobs
            left join scripts on jobs.project_id = scripts.project_id and jobs.parent_job_id = scripts.job_id
            where jobs.is_query and coalesce(jobs.statement_type, '') != 'SCRIPT'
        ),
        texts as (
            select marked_text, stand_in, table_ids, nullif({shapes.tidied(dialect, "marked_text")}, '') as shape
            from (select distinct marked_text, stand_in, table_ids from owned) as distinct_texts
        ),
        shapes as (
            select
                marked_text, stand_in, table_ids, {shapes.shortened("shape")} as shape,
                {shapes.shape_id(dialect, "coalesce(shape, concat(stand_in, table_ids))")} as shape_id,
                {shapes.without_serials(dialect, "table_ids")} as tables_read
            from texts
        ),
        shaped as (
            select
                {_KEYS}, bytes_billed, bytes_processed, slot_ms,
                if(is_own, '{OWN_QUERIES}', shape_id) as query_id, if(is_own, '', tables_read) as table_ids,
                if(was_accepted and not is_own and charge != '{UNFINISHED}', shape, null) as shape
            from owned inner join shapes using (marked_text, stand_in, table_ids)
            where {within("usage_date", window)}
        ),
        counted as (
            select {_KEYS}, query_id, table_ids, count(*) as runs, {_SUMS}, min(shape) as shape
            from shaped group by {_KEYS}, query_id, table_ids
        )
        select
            {_KEYS}, query_id, table_ids, runs, bytes_billed, bytes_processed, slot_ms,
            if(
                run_hour = min(if(shape is null, null, run_hour)) over (partition by usage_date, query_id), shape, null
            ) as query_text
        from counted
    """


def finished(runs: str) -> str:
    return f"select * from ({runs}) where charge != '{UNFINISHED}'"


def _label(dialect: Dialect, key: str) -> str:
    if dialect.engine == "duckdb":
        return dialect.json_text("labels", key)  # a file's labels arrive as a JSON object
    return f"(select max(label.value) from unnest(labels) as label where label.key = '{key}')"


def _table_ids(dialect: Dialect) -> str:
    name = "concat(used.project_id, '.', used.dataset_id, '.', used.table_id)"
    if dialect.engine == "duckdb":
        fields = '[{"project_id": "varchar", "dataset_id": "varchar", "table_id": "varchar"}]'
        names = f"list_transform(from_json(referenced_tables, '{fields}'), lambda used: {name})"
        joined = f"array_to_string(list_sort({names}), ',')"
    else:
        joined = f"(select string_agg({name}, ',' order by {name}) from unnest(referenced_tables) as used)"
    return f"coalesce({joined}, '')"
