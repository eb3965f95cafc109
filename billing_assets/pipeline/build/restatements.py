"""Noticing when a day that had settled gets a new total."""

from billing_assets.analysis.duplicates.record import read_copies
from billing_assets.core.days import DAY, Window
from billing_assets.project import Project
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.tables.runs import DAILY_TOTALS


def record_totals(project: Project, warehouse: Warehouse, window: Window) -> None:
    changed = warehouse.query(
        f"""
        select
            source, vendor, usage_date, built.cost_usd, earlier.cost_usd as previous_usd,
            coalesce(earlier.sequence, 0) + 1 as sequence, built.status = 'final' as is_final,
            coalesce(earlier.is_final, false) as was_final
        from {warehouse.table("billing_marts.daily_source_status")} as built
        left join (
            select source, vendor, usage_date, sequence, cost_usd, is_final from {warehouse.table(DAILY_TOTALS)}
            where {within("usage_date", window)}
            qualify row_number() over (partition by source, vendor, usage_date order by sequence desc) = 1
        ) as earlier using (source, vendor, usage_date)
        where {within("built.usage_date", window)} and built.cost_usd is not null and (
            earlier.cost_usd is null or earlier.cost_usd != built.cost_usd
            or earlier.is_final != (built.status = 'final')
        )
        """
    )
    # A copy's total is under the other source's name. Its own $0 would read as a restatement once that is removed.
    copies = read_copies(warehouse, project)
    changed = [row for row in changed if (row["source"], row["vendor"], row["usage_date"]) not in copies]
    now = project.clock()
    sources = {source.name: source for source in project.sources}
    for row in changed:
        # A day that is still filling up changes at every run, and that is not news.
        had_settled = row["was_final"] or sources[row["source"]].is_final(row["usage_date"], now - DAY)
        row["is_restatement"] = had_settled and row["previous_usd"] not in (None, row["cost_usd"])
        row["recorded_at"] = now
    warehouse.append(DAILY_TOTALS, changed)
