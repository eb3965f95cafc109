"""`billing report top-drivers`."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

from billing_assets.analysis.change.comparable import days_lost
from billing_assets.analysis.change.measures import change_in
from billing_assets.analysis.completeness.days import BY_APP, TotalStatus, cost_days, total_status
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.forecast.mart import last_built_day
from billing_assets.core.cost_model import Counting
from billing_assets.core.days import DAY, Window
from billing_assets.core.notes import Caution
from billing_assets.project import Project
from billing_assets.reports.comparison import compare
from billing_assets.reports.costs import measure_column
from billing_assets.reports.measures import difference_notes, in_every_measure, key_in, leading
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.interface import Reader, Row

COLUMNS = in_every_measure(
    Column("cost_rank", "#", "number", description="By underlying cost, unless `measure` chooses another."),
    Column("vendor", "Vendor"),
    Column("service", "Service", nullable=True),
    Column("env", "Env"),
    Column("app", "App"),
    Column("cost_usd", "Cost", "money", measure=Counting.BILLED),
    Column("estimated_cost_usd", "Estimated", "money", measure=Counting.BILLED),
    Column("share", "Share", "share", nullable=True, measure=Counting.BILLED),
    Column("previous_cost_usd", "30 days before", "money", blank="unknown", in_table=False, measure=Counting.BILLED),
    Column(
        "change_usd",
        "Change",
        "change",
        blank="unknown",
        description="Against the 30 days before, like for like. Null when either period lacks days.",
        measure=Counting.BILLED,
    ),
    Column("status", "Status", type=TotalStatus),
    *map(measure_column, ("promotional_credit_usd", "unexplained_usd")),
)
_CHANGE_NOTE = "Change is against the 30 days before, on the days finished in both, with fixed charges held level."
_CHANGES = {key_in(each, "change_usd"): each for each in Counting}
_DAYS = 30
_TARGET = itemgetter("vendor", "service", "env", "app")


def build(
    reader: Reader,
    project: Project,
    window: Window,
    limit: int = 20,
    measure: Counting | None = None,
    *,
    with_change: bool = True,
) -> Report:
    """The 30 days that end on the window's last, or on the last that is built.

    Their change is most of the work, and can be left unknown.
    """
    as_of = last_built_day(reader, Window.ending(window.last, _DAYS) & project.history) or window.last
    whole = Window.ending(as_of, _DAYS)
    period = whole & project.history
    table = reader.table("billing_marts.top_cost_drivers_30d", Window.ending(as_of, 1))
    stored = ", ".join(column.key for column in COLUMNS if column.key not in ("cost_rank", "status", *_CHANGES))
    # All of them, since the notes tell each vendor's whole difference.
    drivers = reader.query(
        f"select {stored}, change_usd is not null as has_change from {table} where as_of_date = @day "
        f"order by {leading(measure).column} desc, cost_rank",
        day=as_of,
    )
    items: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    if with_change and any(row["has_change"] for row in drivers):
        found = compare(reader, project, whole, Window.ending(whole.start - DAY, _DAYS), by=BY_APP)
        lost = days_lost(found.excluded)
        for item in found.drivers:
            if lost.get((item["source"], item["vendor"])) != _DAYS:
                items[_TARGET(item)].append(item)
    drivers = [row | _changes(items[_TARGET(row)] if row["has_change"] else []) for row in drivers]
    rows = [row | {"cost_rank": rank} for rank, row in enumerate(drivers[:limit], 1)]
    days = cost_days(reader, project, period, by=BY_APP)
    statuses = {name: total_status(day for day in days if day.vendor == name) for name in {r["vendor"] for r in rows}}
    for row in rows:
        row["status"] = statuses[row["vendor"]]
    empty = f"Nothing is built for {window.last}. Run `billing run`, or choose another day with --to."
    section = Section("drivers", f"Top cost drivers, {period}", COLUMNS, rows, empty, measure=measure)
    notes = [_CHANGE_NOTE]
    if as_of < window.last:
        notes.insert(
            0, Caution(f"Nothing is built after {as_of}, so the 30 days end there. Run `billing run` for later ones.")
        )
    if measure or any(
        row[key] != row[key_in(Counting.UNDERLYING, key)] for row in drivers for key in ("cost_usd", "change_usd")
    ):
        notes.append(f"Rank, share and change go by {leading(measure)} cost.")
    notes += [*describe_gaps(days), *difference_notes(drivers), *not_included(reader, project, period, days)]
    return Report(period, [section], notes)


def _changes(items: Sequence[Row]) -> Row:
    """As `explain` gives them. A driver has no item if no day compares, or if it is all tax that is awaited."""
    return {key: change_in(items, measure) if items else None for key, measure in _CHANGES.items()}
