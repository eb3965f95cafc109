"""One delivery: the runs, and once a day the layout of the tables."""

from dataclasses import replace

from billing_assets.connector.delivery import Delivery
from billing_assets.connector.files.listing import find_files
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.source import FetchContext
from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError
from billing_assets.vendors.bigquery_jobs import BigQueryJobs, exported, live
from billing_assets.vendors.bigquery_jobs.places import plan_reading
from billing_assets.vendors.bigquery_jobs.table_layouts import layout_batch
from billing_assets.warehouse.interface import Row


def fetch(source: BigQueryJobs, window: Window, context: FetchContext) -> Delivery:
    with FileReader(context, source) as reader:
        if source.path:
            runs, delivery = None, exported.read_runs(source, source.path, window, context, reader)
        else:
            plan = plan_reading(source, window, context)
            runs = live.read_runs(source, plan, context, reader)
            delivery = live.delivery(source, plan, runs, context, reader)
        return _with_layouts(delivery, source, runs, context, reader)


def _with_layouts(
    delivery: Delivery, source: BigQueryJobs, runs: str | None, context: FetchContext, reader: FileReader
) -> Delivery:
    """Layout only feeds advice, so a failure is a note. BigQuery is not asked again that day."""
    attempt = str(context.today)
    rows: list[Row] = []
    problems: list[str] = []
    try:
        if source.layout_path:
            files = find_files(context, source.layout_path)
            attempt = " ".join([attempt, exported.stamp_of(files)])
            if attempt != context.memo.get("layout"):
                rows = exported.read_layout_rows(files, source.layout_path, reader)
        elif runs and attempt != context.memo.get("layout"):
            rows, problems = live.read_layout_rows(source, context, live.costliest_tables(reader, runs))
    except BillingError as error:
        problems = [str(error)]
        attempt = "" if source.layout_path else attempt
    return replace(
        delivery,
        batches=[*delivery.batches, *([layout_batch(rows, context.today)] if rows else [])],
        memo={**(delivery.memo or {}), "layout": attempt},
        notes=[
            *delivery.notes,
            *reader.notes,
            *(f"table layout was not read, which limits advice: {why}" for why in problems),
        ],
    )
