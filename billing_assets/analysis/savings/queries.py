"""The best advice on each of the dearest BigQuery queries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache, partial
from statistics import mean

from billing_assets.alerts.incidents.incident import Incident
from billing_assets.alerts.incidents.record import found_by, read_incidents
from billing_assets.analysis.completeness.days import list_days
from billing_assets.analysis.query_costs.loaded_days import final_days
from billing_assets.analysis.query_costs.pace import PACED_DAYS, monthly_spend, read_days
from billing_assets.analysis.query_costs.ranking import DIAGNOSED_SHAPES, tables_of
from billing_assets.analysis.query_costs.rises import DETECTOR
from billing_assets.analysis.query_costs.savings import best_of
from billing_assets.analysis.query_costs.silences import JobDays, job_days_sql, silent_days, to_job_days
from billing_assets.analysis.query_costs.table_layouts import LAYOUT_DAYS, Layout, read_layouts
from billing_assets.analysis.query_costs.usage import has_query_source
from billing_assets.analysis.savings.falls import LEAST_SHARE
from billing_assets.analysis.savings.saving import WEEK, Candidate, Daily, Days, Saving, part
from billing_assets.core.days import DAY, Window
from billing_assets.core.money import ZERO
from billing_assets.core.notes import Incomplete
from billing_assets.core.text import first_few
from billing_assets.core.tracks import QUERY_COST
from billing_assets.project import Project
from billing_assets.vendors.bigquery_jobs.rollup import OWN_QUERIES
from billing_assets.warehouse.dialect import day_literal, within
from billing_assets.warehouse.interface import Reader, Row

_MOST_NAMED = 3


def find(reader: Reader, project: Project, window: Window) -> Iterator[Candidate]:
    if not has_query_source(project) or not (days := final_days(reader, project, window)):
        return

    @cache
    def layouts_on(day: date) -> Mapping[str, Layout]:
        """As they were then, since the fix may have been to change one. Failing that, as they are."""
        spans = [Window.ending(day, LAYOUT_DAYS)] * (day < days[-1])
        spans.append(Window.inclusive(window.last, project.today).reaching_back(LAYOUT_DAYS))
        return {each.table_id: each for each in next(filter(None, (read_layouts(reader, span) for span in spans)), [])}

    incidents = found_by(DETECTOR, read_incidents(reader))

    def advise(rows: Sequence[Row], until: Days) -> Saving | None:
        """Advice for the present also sees the days that are still arriving."""
        as_of = window.last if until[-1] == days[-1] else until[-1]
        return _advise(rows, until, as_of, incidents, layouts_on)

    dearest, job_days = _read_dearest(reader, window, Window.inclusive(window.start, project.today))
    for query_id, rows in read_days(reader, window, dearest).items():
        cost = {row["usage_date"]: row["cost_usd"] or ZERO for row in rows}
        yield Candidate(
            f"BigQuery query {query_id}",
            "gcp",
            # Not the service's name, which slots that are billed by the hour have too. They are another cost.
            {part(vendor="gcp", vendor_service=None, commitment_id=None, query_id=query_id): cost},
            partial(advise, rows),
            days=days,
            neighbours=partial(_read_relatives, reader, window, rows[-1]),
            unpriced=_unpriced_days(rows) | silent_days(rows, job_days, window),
        )


def describe_unknown(project: Project, recent: Window, candidates: Iterable[tuple[str, Candidate]]) -> Iterator[str]:
    """The days that could show no query's saving, or not some query's."""
    ours = [each for kind, each in candidates if kind == "bigquery_query"]
    if not ours:
        return
    start, now = project.settings.start_date, project.clock()
    # A daily export of nightly jobs shows that a day is finished only two days later.
    due = {
        day
        for source in project.sources
        if source.role == "queries"
        for day in source.lifetime(start, source.due_through(now) - 2 * DAY) & recent
    }
    finished = due.intersection(ours[0].days or ())
    if missing := sorted(due - finished):
        yield Incomplete.saying(f"BigQuery's jobs are missing or unfinished for {list_days(missing)}.")
    if unknown := [each.subject for each in ours if finished.intersection(each.unpriced)]:
        yield (
            "No saving is counted on days when a query's project shows no job, or when many of its runs failed or "
            f"have no price: {first_few(unknown, _MOST_NAMED)}."
        )


def _unpriced_days(rows: Sequence[Row]) -> set[date]:
    """Runs that failed, moved to a reservation or hide their bytes are no saving. A stray few cannot make a fall."""
    shares: dict[date, Decimal] = {
        row["usage_date"]: Decimal(lost) / (lost + row["billed_runs"])
        for row in rows
        if (lost := row["failed_runs"] + row["reserved_runs"] + row["unknown_runs"]) or row["billed_runs"]
    }

    def share_around(day: date) -> Decimal:
        return mean(share for other, share in shares.items() if abs(other - day) <= WEEK * DAY)

    return {day for day, share in shares.items() if share and share_around(day) >= LEAST_SHARE}


def _advise(
    rows: Sequence[Row],
    days: Days,
    as_of: date,
    incidents: Sequence[Incident],
    layouts_on: Callable[[date], Mapping[str, Layout]],
) -> Saving | None:
    shape, spend = rows[-1], monthly_spend(rows, days, incidents, as_of)
    has_run = any(row["billed_runs"] and days[-WEEK:][0] <= row["usage_date"] <= as_of for row in rows)
    if not (spend and has_run and shape["query_text"]):
        return None
    from billing_assets.analysis.query_costs.diagnosis import diagnose  # sqlglot is slow to import

    best = best_of(diagnose(shape["query_text"], tables_of(shape), spend, layouts_on(days[-1])))
    if not best:
        return None
    evidence = f"{best.evidence} It is run by {shape['owner']}; `billing report queries` has its SQL."
    return Saving(str(best.lever), best.saving_usd, evidence, f"{best.assumption} At list price.", best.change)


def _read_dearest(reader: Reader, window: Window, watched: Window) -> tuple[list[str], JobDays]:
    """The dearest shapes of late, and those of the whole window, which may have been fixed since.

    The same paid query gives each project's days.
    """
    table, is_recent = reader.table(QUERY_COST, window), f"usage_date >= {day_literal(window.end - PACED_DAYS * DAY)}"
    rows = reader.query(
        f"""
        select cast(null as string) as query_id, project, usage_date from ({job_days_sql(reader, watched)}) as job_days
        union all
        select query_id, cast(null as string) as project, cast(null as date) as usage_date
        from (
            select query_id, sum(cost_usd) as whole, sum(if({is_recent}, cost_usd, 0)) as recent
            from {table} where {within("usage_date", window)} and cost_usd > 0 and query_id != @own group by query_id
        ) as shapes
        where true
        qualify row_number() over (order by whole desc, query_id) <= {DIAGNOSED_SHAPES}
            or row_number() over (order by recent desc, query_id) <= {DIAGNOSED_SHAPES}
        """,
        own=OWN_QUERIES,
    )
    return [row["query_id"] for row in rows if row["query_id"]], to_job_days(row for row in rows if row["usage_date"])


def _read_relatives(reader: Reader, window: Window, shape: Row) -> list[Daily]:
    """An edited query has a new shape, but the same owner or table. Shapes that ran on just one day are one cost."""
    shares = "".join(f" or strpos(table_ids, {reader.dialect.text(table)}) > 0" for table in tables_of(shape))
    costs: dict[str | None, dict[date, Decimal]] = defaultdict(dict)
    for row in reader.query(
        f"""
        select query_id, usage_date, sum(cost_usd) as cost_usd
        from (
            select usage_date, cost_usd, if(count(*) over (partition by query_id) > 1, query_id, null) as query_id
            from {reader.table(QUERY_COST, window)}
            where {within("usage_date", window)} and cost_usd > 0 and query_id != @shape and (owner = @owner{shares})
        ) as related
        group by query_id, usage_date
        """,
        shape=shape["query_id"],
        owner=shape["owner"],
    ):
        costs[row["query_id"]][row["usage_date"]] = row["cost_usd"]
    return list(costs.values())
