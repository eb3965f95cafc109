"""A query shape's present pace. Every saving on it rests on this, whichever days a report is about."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from decimal import Decimal

from billing_assets.alerts.incidents.incident import DAYS_A_MONTH, Incident
from billing_assets.analysis.query_costs.ranking import tables_of
from billing_assets.analysis.query_costs.savings import Spend
from billing_assets.core.days import Window
from billing_assets.core.tracks import QUERY_COST
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

PACED_DAYS = 30

_RECENT_DAYS, _REGULAR_DAYS = 7, 5


def read_days(reader: Reader, window: Window, query_ids: Collection[str]) -> dict[str, list[Row]]:
    """Each shape's days. A day of cache hits names no table, so the last row is the last day that was billed."""
    if not query_ids:
        return {}
    counts = ("billed_runs", "reserved_runs", "unknown_runs", "failed_runs", "bytes_billed")
    shapes: dict[str, list[Row]] = defaultdict(list)
    for row in reader.query(
        f"""
        select
            query_id, usage_date, {reader.dialect.text_of_largest("owner", "runs")} as owner, sum(cost_usd) as cost_usd,
            {", ".join(f"cast(sum({name}) as int64) as {name}" for name in counts)},
            max(table_ids) as table_ids, min(query_text) as query_text, string_agg(distinct project, ',') as projects
        from {reader.table(QUERY_COST, window)}
        where {within("usage_date", window)} and query_id in ({", ".join(map(reader.dialect.text, sorted(query_ids)))})
        group by query_id, usage_date
        order by usage_date, query_id
        """
    ):
        shapes[row["query_id"]].append(row)
    return {key: sorted(rows, key=lambda row: bool(row["billed_runs"])) for key, rows in shapes.items()}


def monthly_spend(
    rows: Sequence[Row], final: Sequence[date], incidents: Sequence[Incident], as_of: date
) -> Spend | None:
    """A month at the pace of one shape's `rows`, as it stood on a day. `final` are the days that are all in."""
    billed = {row["usage_date"]: row for row in rows if row["bytes_billed"] and row["usage_date"] <= as_of}
    if not billed:
        return None
    days = list(final[-PACED_DAYS:])
    rises = [each for each in incidents if each.subject == rows[-1]["query_id"] and each.first_day <= as_of]
    over = [each for each in rises if each.closed_on and each.closed_on <= as_of and not each.is_accepted]
    week_began = min(days[-_RECENT_DAYS:], default=date.min)
    for rise in rises:
        # An average over the days before and after a step is a pace that the query never had.
        if rise not in over and rise.monthly_impact_usd is not None and rise.first_day >= week_began:
            whole = [day for day in days if rise.first_day < day <= rise.last_day]
            if spend := _spend(billed, whole) or _at_latest_pace(billed, rise):
                return spend
    days = [day for day in days if not any(day in each.days for each in over)] or days
    if sum(day in billed for day in days[-_RECENT_DAYS:]) >= _REGULAR_DAYS:
        return _spend(billed, days[-_RECENT_DAYS:])
    newer = [day for day in billed if day > max(final, default=date.min)]
    return _spend(billed, days) or _spend(billed, [*days, *newer])


def _spend(billed: dict[date, Row], days: Sequence[date]) -> Spend | None:
    rows = [billed[day] for day in days if day in billed]
    runs, size, cost = (sum(row[name] for row in rows) for name in ("billed_runs", "bytes_billed", "cost_usd"))
    if not runs:
        return None
    return Spend(Decimal(runs * DAYS_A_MONTH) / len(days), size // runs, cost / size, len(tables_of(rows[-1])) or 1)


def _at_latest_pace(billed: dict[date, Row], rise: Incident) -> Spend | None:
    """For a rise with no whole day yet. Its incident has scaled the latest hours to a day."""
    day = _spend(billed, [max(billed)])
    if not day or not day.usd_per_byte:
        return None
    runs = round(rise.actual_usd / (day.bytes_per_run * day.usd_per_byte))
    return Spend(Decimal(runs * DAYS_A_MONTH), day.bytes_per_run, day.usd_per_byte, day.table_count)
