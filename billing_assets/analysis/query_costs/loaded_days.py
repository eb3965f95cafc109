"""The days for which query jobs have been delivered."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date

from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.vendors.bigquery_jobs.tables import RUNS
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.tables.loads import LOAD_LEDGER


def loaded_days(reader: Reader, window: Window) -> Mapping[str, Mapping[date, bool]]:
    """Whether each day that a source delivered is final."""
    days: dict[str, dict[date, bool]] = defaultdict(dict)
    for row in reader.query(
        f"select source, usage_date, max(is_final) as is_final from {reader.table(LOAD_LEDGER)} "
        f"where raw_table = @runs and {within('usage_date', window)} group by source, usage_date",
        runs=RUNS.short_name,
    ):
        days[row["source"]][row["usage_date"]] = row["is_final"]
    return days


def partial_days(reader: Reader, project: Project, window: Window) -> set[date]:
    """Those that one of several sources of jobs has not finished. The others' jobs would make them look whole."""
    sources = [source for source in project.sources if source.role == "queries"]
    if len(sources) < 2:
        return set()
    loaded = loaded_days(reader, window)
    return {
        day
        for source in sources
        for day in window & source.lifetime(project.settings.start_date, project.today)
        if not loaded[source.name].get(day)
    }


def final_days(reader: Reader, project: Project, window: Window) -> list[date]:
    """Those that every source of jobs has finished, from its own first day on."""
    loaded = loaded_days(reader, window)
    sources = [loaded[source.name] for source in project.sources if source.role == "queries" and loaded[source.name]]
    spans = [(min(days), days) for days in sources]
    known = sorted({day for days in sources for day in days})
    return [day for day in known if all(day < first or days.get(day) for first, days in spans)]
