"""The days for which query jobs have been delivered."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date

from billing_assets.core.days import Window
from billing_assets.core.tracks import Track
from billing_assets.project import Project
from billing_assets.vendors.bigquery_jobs.tables import RUNS
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.marks import untested_in_view
from billing_assets.warehouse.tables.loads import LOAD_LEDGER


def loaded_days(reader: Reader, window: Window) -> Mapping[str, Mapping[date, bool]]:
    """Whether each day that a source delivered is final. One whose build has not finished is not."""
    days: dict[str, dict[date, bool]] = defaultdict(dict)
    untested = untested_in_view(reader, window, Track.QUERIES)
    for row in reader.query(
        f"select source, usage_date, max(is_final) as is_final from {reader.table(LOAD_LEDGER)} "
        f"where raw_table = @runs and {within('usage_date', window)} group by source, usage_date",
        runs=RUNS.short_name,
    ):
        days[row["source"]][row["usage_date"]] = row["is_final"] and row["usage_date"] not in untested
    return days


def final_days(reader: Reader, project: Project, window: Window) -> list[date]:
    """Those that every source of jobs has finished, of the sources in whose lifetime they are."""
    loaded, start = loaded_days(reader, window), project.settings.start_date
    lifetimes = {each.name: each.lifetime(start, project.today) for each in project.sources if each.role == "queries"}
    finished = {day: [loaded[name].get(day) for name, days in lifetimes.items() if day in days] for day in window}
    return [day for day, by_source in finished.items() if by_source and all(by_source)]
