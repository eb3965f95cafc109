"""The bytes that BigQuery would bill a small company for a statement. The emulator bills nothing, so this is a model.

Which tables, columns and days a statement reads comes from its text. How large they are is assumed here.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from billing_assets.config.warehouse import MIB
from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.vendors.bigquery_jobs.live import MOST_DATASETS
from billing_assets.vendors.events import Events
from billing_assets.vendors.gcp.live import RECENT
from tests.warehouse.bigquery.reads import Read
from tests.warehouse.bigquery.tools import Query

LEAST_BYTES = 10 * MIB
"""For each table that a statement reads."""

AGE_DAYS = 365
CHANGED_DAYS = 4
"""Clouds go on adding to a day, so each ingest finds this many changed."""
LINE_ITEMS, GCP_LINE_ITEMS, EVENTS, MERCHANTS, JOBS = 10_000, 6_000, 100_000, 1_000, 3_000

_ROWS_A_DAY = {
    "gcp_billing_export_raw": GCP_LINE_ITEMS,
    "aws_cost_and_usage_raw": 3_000,
    "azure_cost_and_usage_raw": 500,
    "focus_cost_and_usage_raw": 500,
    "events_daily_raw": 5 * MERCHANTS,
    "bigquery_jobs_runs_raw": JOBS // 3,
    "fact_cost_line_items": LINE_ITEMS,
    "fact_cost_attributed": LINE_ITEMS * 6 // 5,  # splits add rows
    "fact_daily_events": 3 * MERCHANTS,
    "daily_cost_detail": LINE_ITEMS // 4,
    "daily_cost_by_resource": LINE_ITEMS // 5,
    "daily_cost_by_merchant": 3 * MERCHANTS,
    "daily_serving_cost_by_merchant": MERCHANTS,
    "monthly_margin_by_merchant": MERCHANTS,
}
_OTHER_ROWS_A_DAY = 200
# A raw table keeps each load of a day, and at this size BigQuery skips none. A day is loaded twice daily while it
# changes. These two are loaded only while their day fills up, which comes to so many whole days' worth of rows.
_LOADS = {"bigquery_jobs_runs_raw": 12, "events_daily_raw": 2}
# The other tables of `ops` are pruned, or gain a few rows a day.
_GROWING = ("load_ledger", "stated_totals", "daily_totals")

_TYPE_BYTES = {"NUMERIC": 16, "BOOLEAN": 1, "BOOL": 1, "STRING": 20}
_LONG_TEXT = {"labels": 120, "project_labels": 60, "credits": 60, "payload": 600, "query_text": 500, "sku": 50}
_LONG_TEXT |= dict.fromkeys(("resource_id", "resource_name", "resource_global_name", "table_ids", "summary"), 100)


@dataclass(frozen=True)
class Scan:
    """One table, as one statement reads it."""

    name: str
    bytes_a_day: float
    days: float
    follows_window: bool = False
    grows_with_company: bool = True
    """Otherwise it grows with history."""

    def billed(self, size: int, more_days: int = 0, years: int = 1) -> float:
        """For a company `size` times as large, a build that is `more_days` longer, and `years` of history."""
        days = self.days + more_days * self.follows_window
        read = self.bytes_a_day * days * (size if self.grows_with_company else years)
        return max(LEAST_BYTES, math.ceil(read / MIB) * MIB)


def scans(query: Query, reads: Sequence[Read], tables: Mapping[str, dict], history: Window) -> Iterator[Scan]:
    """A table is billed once, for all the columns and days of its mentions. `tables` has their REST resources."""
    words = set(re.findall(r"\w+", query.sql))
    for table in {read.table for read in reads}:
        mentions, name = [read for read in reads if read.table == table], table.split(".")[-1]
        # Every column counts where rows are deleted, and behind a view, though BigQuery may need fewer there.
        is_target = re.search(rf"(merge into|delete from) \S+`{name}`", query.sql)
        is_whole = is_target or any(read.outer for read in mentions)
        fields = tables[table]["schema"]["fields"]
        width = sum(_width(name, field) for field in fields if is_whole or field["name"] in words)
        rows = _ROWS_A_DAY.get(name, _OTHER_ROWS_A_DAY)
        if not mentions[0].day_column:
            yield Scan(name, rows * width, AGE_DAYS if name in _GROWING else 0, grows_with_company=False)
            continue
        ages = [(history.end - day).days for day in history if any(read.touches(day) for read in mentions)]
        if name.endswith("_raw") and query.labels["component"] == "python":
            # An ingest reads the stored rows of the days that changed, and the sample's clouds change only one.
            ages = sorted({*ages, *range(1, CHANGED_DAYS + 1)})
        if len(ages) == len(history):  # the sample's short history cut this read short
            ages += range(len(history) + 1, Track.COSTS.reach + CHANGED_DAYS + 1)
        settled = _copies(name, AGE_DAYS)
        days = sum(_copies(name, age) for age in ages) / settled
        yield Scan(name, rows * width * settled, days, follows_window=True)


def stored_bytes(tables: Mapping[str, dict]) -> int:
    """Of the partitioned tables, which hold nearly all."""
    fields = {
        key.split(".")[-1]: each["schema"]["fields"] for key, each in tables.items() if "timePartitioning" in each
    }
    return AGE_DAYS * sum(
        _ROWS_A_DAY.get(name, _OTHER_ROWS_A_DAY) * _copies(name, AGE_DAYS) * _width(name, field)
        for name in fields
        for field in fields[name]
    )


def _copies(name: str, age_days: int) -> int:
    """How many times over a table holds a day's rows."""
    return _LOADS.get(name, 2 * min(age_days, CHANGED_DAYS)) if name.endswith("_raw") else 1


def _width(table: str, field: Mapping[str, str]) -> int:
    if (table, field["name"]) == ("bigquery_jobs_runs_raw", "query_text"):  # only a shape's first row of the day has it
        return _LONG_TEXT["query_text"] * _OTHER_ROWS_A_DAY // _ROWS_A_DAY[table]
    return _LONG_TEXT.get(field["name"]) or _TYPE_BYTES.get(field["type"], 8)


# The sample company reads these from files. In their live form they are queries, counted here from their code.
LIVE_TYPES = ("gcp", "events", "bigquery_jobs")
"""Revenue is not among them: it reads its stored rows in either form."""
_CENSUS_BYTES = 61 * GCP_LINE_ITEMS
LIVE_SOURCES = (
    Scan("the GCP export's census", _CENSUS_BYTES, RECENT.days),
    Scan("the GCP export's changed days", 700 * GCP_LINE_ITEMS, CHANGED_DAYS + 1, follows_window=True),
    Scan("the events' timestamps", 8 * EVENTS, Events.model_fields["late_days"].default + 1),
    Scan("the events' changed days", 90 * EVENTS, 2),
    Scan("the invoices", 150 * MERCHANTS / 30, AGE_DAYS),
)
# Yesterday and today so far, with their SQL. Until 06:00 the day before is read too.
_OWN_JOBS_BYTES = 1_600_000  # some 570 statements a day, with 1.3 MB of SQL
LIVE_JOBS = (Scan("JOBS", 3_000 * JOBS + _OWN_JOBS_BYTES, 1.75),)
LIVE_LAYOUTS = (Scan("table layouts", 0, 0),) * 3 * MOST_DATASETS
LIVE_SWEEP = (Scan("the GCP export's census", _CENSUS_BYTES, AGE_DAYS),)
